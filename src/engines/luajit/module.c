/* The module `vmtap`: what joins PUC Lua's to LuaJIT's threads, errors and traces. */
#include "lstate.h"

#include "lauxlib.h"
#include "lj_vm.h"

#include <stdio.h>

const char lj_tap_path[] = LUA_PATH_DEFAULT ";" VMT_LUAJIT_MODULES "/?.lua";

void luaP_name(lua_State *L, lua_CFunction function, const char *name)
{
    vmtap_names_set(&tap_of(L)->names, VMTAP_ID(function), name, NULL);
}

void luaP_module(lua_State *L, const char *name)
{
    char whole[VMTAP_LABEL_MAX + 1];
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
        if (lua_iscfunction(L, -1) && lua_type(L, -2) == LUA_TSTRING) {
            snprintf(whole, sizeof whole, "%s.%s", name, lua_tostring(L, -2));
            luaP_name(L, lua_tocfunction(L, -1), whole);
        }
    }
}

static void end_runs(lua_State *L)
{
    luaP_unwindruns(L, 0);
}

/* The thread has no C frame just now, but its stack is whole. Whoever resumed it resets cur_L. */
static void in_thread(lua_State *L, void (*action)(lua_State *L))
{
    setgcref(G(L)->cur_L, obj2gco(L));
    tap_of(L)->at_safe_point = true;
    action(L);
    tap_of(L)->at_safe_point = false;
}

static int resume_with_runs(lua_State *L, TValue *base, int results, ptrdiff_t handler)
{
    if (L->tap_runs && L->tap_suspended)
        in_thread(L, luaP_continueruns);
    int status = lj_vm_resume(L, base, results, handler);
    L->tap_suspended = status == LUA_YIELD;
    if (L->tap_runs)
        in_thread(L, status == LUA_YIELD ? luaP_suspendruns : end_runs);
    return status;
}

void lj_tap_unwind_runs(lua_State *L, TValue *top)
{
    luaP_unwindruns(L, top - tvref(L->stack));
}

void lj_tap_drop_runs(lua_State *L)
{
    luaP_dropruns(L, L);
}

/* A loop that is compiled already could otherwise run for good before the first tick. */
static int start(lua_State *L)
{
    int results = lua_tocfunction(L, lua_upvalueindex(1))(L);
    tap_adapt(tap_of(L));
    return results;
}

static int open_module(lua_State *L)
{
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_call(L, 0, 1);
    lua_getfield(L, -1, "start");
    lua_pushcclosure(L, start, 1);
    lua_setfield(L, -2, "start");
    luaP_module(L, "vmtap");
    G(L)->tap.enter = resume_with_runs;
    return 1;
}

void lj_tap_preload(lua_State *L)
{
    luaP_preload(L);
    lua_getfield(L, -1, "vmtap");
    lua_pushcclosure(L, open_module, 1);
    lua_setfield(L, -2, "vmtap");
}
