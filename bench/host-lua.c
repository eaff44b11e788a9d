/* host-lua WORK COUNT: what a program that embeds Lua does over and over. */
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static lua_State *with_function(const char *code)
{
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    if (luaL_dostring(L, code) != LUA_OK)
        abort();
    return L;
}

static void call(long count)
{
    lua_State *L = with_function("return function(x) return x + 1 end");
    while (count--) {
        lua_pushvalue(L, -1);
        lua_pushinteger(L, count);
        if (lua_pcall(L, 1, 1, 0) != LUA_OK)
            abort();
        lua_pop(L, 1);
    }
}

static void switch_in_script(long count)
{
    lua_State *L =
        with_function("local resume, yield = coroutine.resume, coroutine.yield\n"
                      "local thread = coroutine.create(function()\n"
                      "    while true do yield() end\n"
                      "end)\n"
                      "return function(count) for _ = 1, count do resume(thread) end end");
    lua_pushinteger(L, count);
    lua_call(L, 1, 0);
}

static void resume_from_host(long count)
{
    lua_State *L =
        with_function("local yield = coroutine.yield\n"
                      "return coroutine.create(function() while true do yield() end end)");
    lua_State *thread = lua_tothread(L, -1);
    for (int results; count--;)
        if (lua_resume(thread, L, 0, &results) != LUA_YIELD)
            abort();
}

static void make_states(long count, int with_libraries)
{
    while (count--) {
        lua_State *L = luaL_newstate();
        if (with_libraries)
            luaL_openlibs(L);
        lua_close(L);
    }
}

/* Prints the page faults of a child that ends at once. */
static void fork_with_states(long count)
{
    struct rusage usage;
    while (count--)
        luaL_newstate();
    if (fork() == 0)
        _exit(0);
    wait(NULL);
    getrusage(RUSAGE_CHILDREN, &usage);
    printf("%ld\n", usage.ru_minflt);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long count = strtol(argv[2], NULL, 10);
    if (!strcmp(argv[1], "call"))
        call(count);
    else if (!strcmp(argv[1], "switch"))
        switch_in_script(count);
    else if (!strcmp(argv[1], "resume"))
        resume_from_host(count);
    else if (!strcmp(argv[1], "fork"))
        fork_with_states(count);
    else
        make_states(count, !strcmp(argv[1], "libraries"));
    return 0;
}
