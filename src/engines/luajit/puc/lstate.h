/* What the module and its tasks, which are PUC Lua's ltaplib.c and ltaptask.c, ask of a core. */
#ifndef VMT_LUAJIT_PUC_LSTATE_H
#define VMT_LUAJIT_PUC_LSTATE_H

#include "tap.h"

#include "ltaplib.h"

typedef struct luaP_Run luaP_Run;

#define luaP_context(L) (&tap_of(L)->context)
#define luaP_runs(L) ((L)->tap_runs)
#define luaP_callerplace(L) (frame_prev((L)->base - 1) - tvref((L)->stack))

LUAP_FUNC uint64_t luaP_newtask(void);
LUAP_FUNC int luaP_beginrun(lua_State *L, uint64_t task, const char *name);
LUAP_FUNC void luaP_endrun(lua_State *L);
LUAP_FUNC void luaP_suspendruns(lua_State *L);
LUAP_FUNC void luaP_continueruns(lua_State *L);
LUAP_FUNC void luaP_unwindruns(lua_State *L, ptrdiff_t place);
LUAP_FUNC void luaP_dropruns(lua_State *L, lua_State *dead);

#endif
