/*
 * embedder SCRIPT: a program for any version's library. It runs SCRIPT in a coroutine of its own,
 * again and again in a new state, with memory that runs out one allocation later each time, until
 * the script gets to its end. Scripts have on_main(f), which calls f on the main thread.
 */
#include <lauxlib.h>
#include <lualib.h>
#include <stdlib.h>

static long allowed = -1;
static lua_State *main_thread;

static void *allocate(void *unused, void *block, size_t old_size, size_t size)
{
    (void)unused;
    if (size == 0) {
        free(block);
        return NULL;
    }
    /* Lua before 5.4 counts on shrinking to succeed. */
    if (!block || size > old_size) {
        if (allowed == 0)
            return NULL;
        allowed -= allowed > 0;
    }
    return realloc(block, size);
}

static int on_main(lua_State *L)
{
    lua_xmove(L, main_thread, 1);
    if (lua_pcall(main_thread, 0, 0, 0) == 0)
        return 0;
    lua_xmove(main_thread, L, 1);
    return lua_error(L);
}

static void preempt(lua_State *L, lua_Debug *event)
{
    (void)event;
#if LUA_VERSION_NUM > 501
    if (lua_isyieldable(L))
        lua_yield(L, 0);
#else
    (void)L;
#endif
}

static int resume(lua_State *thread)
{
#if LUA_VERSION_NUM == 501
    return lua_resume(thread, 0);
#elif LUA_VERSION_NUM == 503
    return lua_resume(thread, NULL, 0);
#else
    return lua_resume(thread, NULL, 0, &(int){0});
#endif
}

static int run(lua_State *L)
{
    lua_State *thread = lua_tothread(L, 1);
    int status;
    while ((status = resume(thread)) == LUA_YIELD)
        continue;
    lua_pushboolean(L, status == 0);
    return 1;
}

int main(int argc, char **argv)
{
    int ended = 0;
    long tries = 0;
    for (; argc == 2 && !ended && tries < 5000; tries++) {
        lua_State *L = main_thread = luaL_newstate();
        lua_setallocf(L, allocate, NULL);
        luaL_openlibs(L);
        lua_register(L, "on_main", on_main);
        lua_pushcfunction(L, run);
        lua_State *thread = lua_newthread(L);
        if (luaL_loadfile(thread, argv[1]) != 0)
            return 1;
        lua_sethook(thread, preempt, LUA_MASKCOUNT, 50);
        allowed = tries;
        ended = lua_pcall(L, 1, 1, 0) == 0 && lua_toboolean(L, -1);
        allowed = -1;
        lua_close(L);
    }
    printf("%ld\n", tries);
    return !ended;
}
