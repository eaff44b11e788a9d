/*
 * The tasks of `vmtap.run`. Each stretch between two yields of its thread is a turn.
 *
 * A run lies outside Lua's heap, where the collector could free it before its thread.
 */
#define LUA_CORE

#include "lprefix.h"

#include "lstate.h"

struct luaP_Run {
    luaP_Run *outer, *inner; /* in the same thread */
    uint64_t first;
    uint64_t turn;   /* the one that runs, or is scheduled while the thread is suspended */
    ptrdiff_t place; /* in 5.1: of the frame of `run` */
    char name[];
};

uint64_t luaP_newtask(void)
{
    static uint64_t made;
    /* The counter's page keeps these ids apart from those of another engine in the process. */
    uint64_t most = LUA_VERSION_NUM == 501 ? (UINT64_C(1) << 53) - 1 : INT64_MAX;
    uint64_t first = VMTAP_ID(&made) >> 12 << 40 & most;
    return first + __atomic_add_fetch(&made, 1, __ATOMIC_RELAXED);
}

static void begin_turn(lua_State *L, const luaP_Run *run)
{
    vmtap_task_begin(luaP_context(L), VMTAP_ID(L), run->turn, run->name);
}

static void end_turn(lua_State *L, luaP_Run *run, uint64_t next)
{
    vmtap_task_join(luaP_context(L), VMTAP_ID(L), run->first, next);
    vmtap_task_end(luaP_context(L), VMTAP_ID(L), run->turn, run->name);
    run->turn = next;
}

static void free_innermost(lua_State *L)
{
    luaP_Run *run = luaP_runs(L);
    luaP_runs(L) = run->outer;
    free(run);
}

int luaP_beginrun(lua_State *L, uint64_t task, const char *name)
{
    size_t size = strlen(name) + 1;
    luaP_Run *run = malloc(sizeof *run + size);
    if (!run)
        return 0;
    *run = (luaP_Run){.outer = luaP_runs(L), .first = task, .turn = task};
#if LUA_VERSION_NUM == 501
    run->place = luaP_callerplace(L);
#endif
    memcpy(run->name, name, size);
    if (luaP_runs(L))
        luaP_runs(L)->inner = run;
    luaP_runs(L) = run;
    begin_turn(L, run);
    return 1;
}

void luaP_endrun(lua_State *L)
{
    /* A host may have reset the thread from inside the run. */
    if (!luaP_runs(L))
        return;
    end_turn(L, luaP_runs(L), 0);
    free_innermost(L);
}

#if LUA_VERSION_NUM == 501
void luaP_unwindruns(lua_State *L, ptrdiff_t place)
{
    while (luaP_runs(L) && luaP_runs(L)->place > place)
        luaP_endrun(L);
}
#endif

void luaP_suspendruns(lua_State *L)
{
    for (luaP_Run *run = luaP_runs(L); run; run = run->outer) {
        uint64_t next = luaP_newtask();
        vmtap_task_schedule(luaP_context(L), VMTAP_ID(L), next, run->name);
        end_turn(L, run, next);
    }
}

void luaP_continueruns(lua_State *L)
{
    const luaP_Run *run = luaP_runs(L);
    while (run->outer)
        run = run->outer;
    for (; run != luaP_runs(L); run = run->inner)
        begin_turn(L, run);
    begin_turn(L, run);
}

void luaP_dropruns(lua_State *L, lua_State *dead)
{
    for (; luaP_runs(dead); free_innermost(dead))
        vmtap_task_cancel(luaP_context(L), VMTAP_ID(L), luaP_runs(dead)->turn,
                          luaP_runs(dead)->name);
}
