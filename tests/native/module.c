/* A Lua module whose functions make native stacks of known shapes. */
#include <lauxlib.h>
#include <lua.h>
#include <stdlib.h>
#include <time.h>

#define KEPT __attribute__((noinline))

int luaopen_module(lua_State *L);

static volatile unsigned sink;

/* The name of shapes::Circle<int>::spin(long). */
KEPT static void spin(long count) __asm__("_ZN6shapes6CircleIiE4spinEl");

static void spin(long count)
{
    while (count-- > 0)
        sink++;
}

static int module_spin(lua_State *L)
{
    spin((long)luaL_checkinteger(L, 1));
    sink++;
    return 0;
}

static int compare(const void *left, const void *right)
{
    (void)right;
    lua_State *L = *(lua_State *const *)left;
    lua_pushvalue(L, 1);
    lua_call(L, 0, 0);
    return 0;
}

/* Calls its argument from inside the C library, which has no frame pointers. */
static int module_through_libc(lua_State *L)
{
    lua_State *pair[] = {L, L};
    qsort(pair, 2, sizeof(lua_State *), compare);
    return 0;
}

/* Calls its argument from beneath more stack than a sample copies. */
static int module_beneath_much(lua_State *L)
{
    volatile char much[400 << 10];
    much[0] = 0;
    lua_call(L, 0, 0);
    return much[0];
}

static int module_read_clock(lua_State *L)
{
    struct timespec now;
    for (lua_Integer count = luaL_checkinteger(L, 1); count > 0; count--)
        clock_gettime(CLOCK_MONOTONIC, &now);
    return 0;
}

int luaopen_module(lua_State *L)
{
    static const luaL_Reg functions[] = {{"spin", module_spin},
                                         {"through_libc", module_through_libc},
                                         {"beneath_much", module_beneath_much},
                                         {"read_clock", module_read_clock},
                                         {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
