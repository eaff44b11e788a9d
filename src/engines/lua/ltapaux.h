/* The calls of 5.4's auxiliary library that the module makes, for 5.1 and 5.3. */
#ifndef ltapaux_h
#define ltapaux_h

#include "lauxlib.h"

#if LUA_VERSION_NUM < 504
#define luaL_pushfail lua_pushnil
#define lua_newuserdatauv(L, size, values) lua_newuserdata(L, size)
#endif

#if LUA_VERSION_NUM == 501

#include <errno.h>
#include <string.h>

#define luaL_setfuncs(L, functions, upvalues) luaL_openlib(L, NULL, functions, upvalues)
#define luaL_setmetatable(L, name) (luaL_getmetatable(L, name), lua_setmetatable(L, -2))

/* Only for a failure. */
#define luaL_fileresult luaP_fileresult
static inline int luaP_fileresult(lua_State *L, int succeeded, const char *path)
{
    int error = errno;
    (void)succeeded;
    lua_pushnil(L);
    lua_pushfstring(L, "%s%s%s", path ? path : "", path ? ": " : "", strerror(error));
    lua_pushinteger(L, error);
    return 3;
}

static inline const char *luaL_tolstring(lua_State *L, int index, size_t *length)
{
    if (lua_isstring(L, index))
        lua_pushvalue(L, index);
    else if (lua_isboolean(L, index))
        lua_pushstring(L, lua_toboolean(L, index) ? "true" : "false");
    else
        lua_pushstring(L, luaL_typename(L, index));
    return lua_tolstring(L, -1, length);
}

/* 5.1's own would cut a fraction off. */
#define luaL_checkinteger luaP_checkinteger
#define luaL_optinteger(L, argument, absent) luaL_opt(L, luaP_checkinteger, argument, absent)
static inline int64_t luaP_checkinteger(lua_State *L, int argument)
{
    lua_Number number = luaL_checknumber(L, argument);
    luaL_argcheck(L, number >= -0x1p63 && number < 0x1p63 && (lua_Number)(int64_t)number == number,
                  argument, "number has no integer representation");
    return (int64_t)number;
}

#define lua_pushinteger(L, number) lua_pushnumber(L, (lua_Number)(number))

#endif

#endif
