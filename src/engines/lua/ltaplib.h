/* What Lua's libraries call to name C functions. lprefix.h includes it, ahead of lua.h. */
#ifndef ltaplib_h
#define ltaplib_h

struct lua_State;

#define LUAP_FUNC __attribute__((visibility("hidden"))) extern

/* Names a C function that no table holds, such as an iterator. */
LUAP_FUNC void luaP_name(struct lua_State *L, int (*function)(struct lua_State *),
                         const char *name);

/*
 * A standard library is about to be opened, unless it is already; with NULL, no more are. Its
 * functions get no label before luaP_module().
 */
LUAP_FUNC void luaP_library(struct lua_State *L, const char *name);

/* Names the C functions of the module on top of the stack. */
LUAP_FUNC void luaP_module(struct lua_State *L, const char *name);

/* Puts the vmtap module in package.preload. */
LUAP_FUNC void luaP_preload(struct lua_State *L);

#endif
