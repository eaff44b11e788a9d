/*
 * host SCRIPT: a program that embeds the probed Lua, and gives scripts
 *   now()                 the wall clock and this thread's CPU clock, in seconds
 *   spin(s), sleep(s)     time in a C function
 *   on_main(f)            calls f on the main thread, from any coroutine
 *   in_other(code, f)     runs code in a new context, whose back() calls f in this one
 *   unstored()            an object whose __index makes up `method` and `handler`
 */
#include <lauxlib.h>
#include <lualib.h>
#include <time.h>

static double seconds(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int now(lua_State *L)
{
    lua_pushnumber(L, seconds(CLOCK_MONOTONIC));
    lua_pushnumber(L, seconds(CLOCK_THREAD_CPUTIME_ID));
    return 2;
}

static int spin(lua_State *L)
{
    double end = seconds(CLOCK_MONOTONIC) + luaL_checknumber(L, 1);
    while (seconds(CLOCK_MONOTONIC) < end)
        continue;
    return 0;
}

static int nap(lua_State *L)
{
    if (nanosleep(&(struct timespec){.tv_nsec = (long)(luaL_checknumber(L, 1) * 1e9)}, NULL) != 0)
        return luaL_error(L, "the sleep was interrupted");
    return 0;
}

static int on_main(lua_State *L)
{
    lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
    lua_State *main_thread = lua_tothread(L, -1);
    lua_settop(L, 1);
    lua_xmove(L, main_thread, 1);
    lua_call(main_thread, 0, 0);
    return 0;
}

static int back(lua_State *other)
{
    lua_State *L = lua_touserdata(other, lua_upvalueindex(1));
    lua_pushvalue(L, 2);
    lua_call(L, 0, 0);
    return 0;
}

static int in_other(lua_State *L)
{
    lua_State *other = luaL_newstate();
    lua_pushlightuserdata(other, L);
    lua_pushcclosure(other, back, 1);
    lua_setglobal(other, "back");
    lua_register(other, "sleep", nap);
    int failed = luaL_dostring(other, luaL_checkstring(L, 1));
    lua_close(other);
    return failed ? luaL_error(L, "the other context failed") : 0;
}

static int method(lua_State *L)
{
    return lua_gettop(L);
}

static int handler(lua_State *L)
{
    lua_pushliteral(L, "handled");
    return 1;
}

static int make_up(lua_State *L)
{
    lua_pushcfunction(L, *luaL_checkstring(L, 2) == 'm' ? method : handler);
    return 1;
}

static int unstored(lua_State *L)
{
    lua_newtable(L);
    lua_newtable(L);
    lua_pushcfunction(L, make_up);
    lua_setfield(L, -2, "__index");
    lua_setmetatable(L, -2);
    return 1;
}

int main(int argc, char **argv)
{
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    luaL_openlibs(L); /* as a host may; it then opens nothing */
    lua_register(L, "now", now);
    lua_register(L, "spin", spin);
    lua_register(L, "sleep", nap);
    lua_register(L, "on_main", on_main);
    lua_register(L, "in_other", in_other);
    lua_register(L, "unstored", unstored);
    int failed = argc != 2 || luaL_dofile(L, argv[1]);
    if (failed)
        fprintf(stderr, "%s\n", lua_tostring(L, -1));
    lua_close(L);
    return failed;
}
