/* The Lua module `bench`: a clock, and the least that a timer signal and a tick can cost. */
#include <dirent.h>
#include <lauxlib.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/prctl.h>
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

static _Alignas(128) atomic_long period;
static atomic_bool keeps_time;

/* As the timer does, it sleeps for a period of 50 us or more, and otherwise spins. */
static void *only_keep_time(void *unused)
{
    struct timespec due;
    prctl(PR_SET_TIMERSLACK, 1UL);
    clock_gettime(CLOCK_MONOTONIC, &due);
    keeps_time = true;
    for (long step; (step = period) != 0;) {
        due.tv_sec += (due.tv_nsec + step) / 1000000000;
        due.tv_nsec = (due.tv_nsec + step) % 1000000000;
        if (step >= 50000)
            clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
        while (period && seconds() < (double)due.tv_sec + (double)due.tv_nsec / 1e9) {
#ifdef __x86_64__
            for (int pauses = 0; pauses < 8; pauses++)
                __builtin_ia32_pause();
#endif
        }
    }
    return unused;
}

/* keep_time(kilohertz) starts that thread, or with 0 ends it. */
static int keep_time(lua_State *L)
{
    static pthread_t thread;
    lua_Integer kilohertz = luaL_checkinteger(L, 1);
    period = kilohertz ? 1000000 / kilohertz : 0;
    keeps_time = false;
    if (kilohertz ? pthread_create(&thread, NULL, only_keep_time, NULL)
                  : pthread_join(thread, NULL))
        return luaL_error(L, "cannot start or end a thread");
    while (kilohertz && !keeps_time)
        continue;
    return 0;
}

/*
 * The CPU time of all threads. The process's own clock lacks the present slice of another thread
 * that runs, so each thread's is asked for first, which brings it up to date.
 */
static int cpu(lua_State *L)
{
    struct timespec time;
    DIR *threads = opendir("/proc/self/task");
    for (const struct dirent *entry; threads && (entry = readdir(threads));)
        clock_gettime((clockid_t)(~(unsigned)strtoul(entry->d_name, NULL, 10) << 3 | 6), &time);
    if (threads)
        closedir(threads);
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    lua_pushnumber(L, (double)time.tv_sec + (double)time.tv_nsec / 1e9);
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
    static const luaL_Reg functions[] = {{"now", now},     {"alarm", set_alarm},
                                         {"rally", rally}, {"keep_time", keep_time},
                                         {"cpu", cpu},     {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
