/* The tasks of the module's `run`, as a core drives them. lua.h must come first. */
#ifndef ltaptask_h
#define ltaptask_h

#include "ltaplib.h"

#include <stddef.h>
#include <stdint.h>

typedef struct luaP_Run luaP_Run;

LUAP_FUNC uint64_t luaP_newtask(void);
/* Begins the first turn. Returns 0 without memory. */
LUAP_FUNC int luaP_beginrun(lua_State *L, uint64_t task, const char *name);
LUAP_FUNC void luaP_endrun(lua_State *L);
LUAP_FUNC void luaP_suspendruns(lua_State *L);
LUAP_FUNC void luaP_continueruns(lua_State *L);
/* Ends the runs in the frames above `place`. After 5.1, `run` catches errors itself. */
LUAP_FUNC void luaP_unwindruns(lua_State *L, ptrdiff_t place);
/* `dead` will never go on. */
LUAP_FUNC void luaP_dropruns(lua_State *L, lua_State *dead);

#endif
