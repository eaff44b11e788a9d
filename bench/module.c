/* The Lua module `bench`: a clock, and the least that a timer signal and a tick can cost. */
#include <lauxlib.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <time.h>

int luaopen_bench(lua_State *L);

static volatile sig_atomic_t signals;

static double seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int now(lua_State *L)
{
    lua_pushnumber(L, seconds());
    return 1;
}

static void count(int number)
{
    (void)number;
    signals++;
}

/* alarm(microseconds) repeats a signal, or with 0 ends it. Returns the count since the last. */
static int set_alarm(lua_State *L)
{
    struct timeval period = {0, (suseconds_t)luaL_checkinteger(L, 1)};
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
    lua_pushinteger(L, signals);
    signals = 0;
    return 1;
}

enum { WARMING = 2000, PASSES = 20000 };
static _Alignas(128) atomic_int ball;

static void play(int from, int to)
{
    for (int turn = from; turn < to; turn += 2) {
        while (ball != turn)
            continue;
        atomic_store_explicit(&ball, turn + 1, memory_order_release);
    }
}

static void *play_back(void *unused)
{
    play(1, WARMING + PASSES);
    return unused;
}

/* Two threads pass a cache line to and fro. Returns the nanoseconds of one pass. */
static int rally(lua_State *L)
{
    pthread_t other;
    ball = 0;
    if (pthread_create(&other, NULL, play_back, NULL) != 0)
        return luaL_error(L, "cannot start a thread");
    play(0, WARMING);
    double start = seconds();
    play(WARMING, WARMING + PASSES);
    lua_pushnumber(L, 1e9 * (seconds() - start) / PASSES);
    pthread_join(other, NULL);
    return 1;
}

int luaopen_bench(lua_State *L)
{
    static const luaL_Reg functions[] = {
        {"now", now}, {"alarm", set_alarm}, {"rally", rally}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
