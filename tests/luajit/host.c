/* A host of the probed libluajit: host CASE. Each case runs the global functions of host.lua. */
#include "lauxlib.h"
#include "luajit.h"
#include "lualib.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static lua_State *main_state, *inner_state;
static jmp_buf panicked;
static lua_Alloc own_allocator;
static long allocations, wrapped;

static void call(lua_State *L, const char *name)
{
    lua_getglobal(L, name);
    if (lua_pcall(L, 0, 0, 0) != 0) {
        fprintf(stderr, "%s\n", lua_tostring(L, -1));
        exit(1);
    }
}

static int call_inner(lua_State *L)
{
    call(inner_state, luaL_checkstring(L, 1));
    return 0;
}

/* As Neovim does from a coroutine. */
static int call_main(lua_State *L)
{
    call(main_state, luaL_checkstring(L, 1));
    return 0;
}

static lua_State *new_state(void)
{
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    lua_register(L, "call_inner", call_inner);
    lua_register(L, "call_main", call_main);
    if (luaL_dofile(L, "host.lua") != 0)
        exit(1);
    return L;
}

static void *run_alone(void *name)
{
    lua_State *L = new_state();
    call(L, name);
    lua_close(L);
    return NULL;
}

static int jump_out(lua_State *L)
{
    (void)L;
    longjmp(panicked, 1);
}

static void *count_allocation(void *data, void *block, size_t old_size, size_t size)
{
    allocations++;
    return own_allocator(data, block, old_size, size);
}

static int count_call(lua_State *L, lua_CFunction function)
{
    wrapped++;
    return function(L);
}

static void run_with_own_hooks(lua_State *L)
{
    void *data;
    own_allocator = lua_getallocf(L, &data);
    lua_setallocf(L, count_allocation, data);
    lua_pushlightuserdata(L, (void *)count_call);
    luaJIT_setmode(L, -1, LUAJIT_MODE_WRAPCFUNC | LUAJIT_MODE_ON);
    call(L, "hooked");
    printf("%d %d %ld\n", lua_getallocf(L, NULL) == count_allocation, allocations > 1000, wrapped);
}

static void run_case(lua_State *L, const char *name)
{
    if (!strcmp(name, "threads")) {
        pthread_t other;
        pthread_create(&other, NULL, run_alone, "second");
        call(L, "first");
        pthread_join(other, NULL);
    } else if (!strcmp(name, "fork")) {
        pid_t child = fork();
        call(L, child ? "first" : "second");
        if (child)
            waitpid(child, NULL, 0);
    } else if (!strcmp(name, "resume")) {
        lua_State *thread = lua_newthread(L);
        lua_getglobal(thread, "yielding");
        while (lua_resume(thread, 0) == LUA_YIELD)
            usleep(100000);
    } else if (!strcmp(name, "panic")) {
        call(L, "first");
        lua_atpanic(L, jump_out);
        lua_getglobal(L, "error");
        if (!setjmp(panicked))
            lua_call(L, 0, 0);
        usleep(1000000);
        exit(0);
    } else if (!strcmp(name, "hooked")) {
        run_with_own_hooks(L);
    } else {
        call(L, name);
    }
}

int main(int count, char **arguments)
{
    main_state = new_state();
    inner_state = new_state();
    if (count == 2)
        run_case(main_state, arguments[1]);
    lua_close(inner_state);
    lua_close(main_state);
    return count != 2;
}
