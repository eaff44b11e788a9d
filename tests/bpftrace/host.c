/* Two Lua states on one OS thread, in turn and nested; then one of them on other OS threads. */
#include <lauxlib.h>
#include <lualib.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static lua_State *outer;
static lua_State *inner;

static void call(lua_State *L, const char *name)
{
    lua_getglobal(L, name);
    lua_call(L, 0, 0);
}

static int call_inner(lua_State *L)
{
    (void)L;
    call(inner, "work");
    return 0;
}

static void *step(void *unused)
{
    call(outer, "step");
    return unused;
}

static lua_State *open_state(const char *program)
{
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    lua_register(L, "cross", call_inner);
    if (luaL_loadbuffer(L, program, strlen(program), "=host") || lua_pcall(L, 0, 0, 0))
        abort();
    return L;
}

int main(void)
{
    inner = open_state("local function leaf() end function work() leaf() leaf() end");
    outer = open_state("local function after() end function nest() cross() after() end\n"
                       "local function deep() while true do after() coroutine.yield() end end\n"
                       "local function body() deep() end\n"
                       "local co = coroutine.create(body)\n"
                       "function step() coroutine.resume(co) end");
    for (int turn = 0; turn < 50; turn++) {
        call(outer, "nest");
        call(inner, "work");
    }
    for (int turn = 0; turn < 20; turn++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, step, NULL) || pthread_join(thread, NULL))
            abort();
        step(NULL);
    }
    lua_close(inner);
    lua_close(outer);
    return 0;
}
