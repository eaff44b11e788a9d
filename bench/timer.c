/*
 * What the recorder's own threads cost, around the least of engines.
 *
 *   timer busy INTERVAL_NS      for each round: their CPU time, and that of a thread that only
 * sleeps timer idle CONTEXTS INSIDE  for each round: wake-ups a second, and percent of a CPU timer
 * serve INTERVAL_NS N   N requests, 20 a second; prints the true time of each of two functions
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>
#include <vmtap.h>

enum { MILLISECOND = 1000000, SECOND = 1000000000 };

static struct vmtap_context context;
static uint64_t interval;
static atomic_bool sleeper_ends;

static uint64_t read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

static void start(void)
{
    struct vmtap_options options = {sizeof options, "timer.rec", .interval_ns = interval};
    if (vmtap_start(&options) != 0)
        abort();
}

static uint64_t call(const char *label, uint64_t time)
{
    vmtap_function_entry(&context, 1, 1, 0, label);
    uint64_t begun = read_clock(CLOCK_MONOTONIC);
    uint64_t taken;
    while ((taken = read_clock(CLOCK_MONOTONIC) - begun) < time)
        continue;
    vmtap_function_return(&context, 1, 1, 0);
    return taken;
}

static double cpu_of_others(void)
{
    return (double)read_clock(CLOCK_PROCESS_CPUTIME_ID) -
           (double)read_clock(CLOCK_THREAD_CPUTIME_ID);
}

static void work(const char *label, uint64_t time)
{
    for (uint64_t end = read_clock(CLOCK_MONOTONIC) + time; read_clock(CLOCK_MONOTONIC) < end;)
        call(label, 500);
}

/* In percent of a CPU, once they have settled. */
static double others_during_work(const char *label)
{
    work(label, 50 * MILLISECOND);
    double before = cpu_of_others();
    work(label, 200 * MILLISECOND);
    return 100 * (cpu_of_others() - before) / (200 * MILLISECOND);
}

static void *only_sleep(void *unused)
{
    prctl(PR_SET_TIMERSLACK, 1UL);
    for (uint64_t due = read_clock(CLOCK_MONOTONIC); !sleeper_ends; due += interval)
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                        &(struct timespec){(time_t)(due / SECOND), (long)(due % SECOND)}, NULL);
    return unused;
}

static void busy(void)
{
    const char *label = vmtap_label_new("work", NULL, 0);
    vmtap_execute_begin(&context, 1, "busy");
    for (int round = 0; round < 13; round++) {
        pthread_t sleeper;
        start();
        double recorder = others_during_work(label);
        vmtap_stop();
        sleeper_ends = false;
        pthread_create(&sleeper, NULL, only_sleep, NULL);
        printf("%f %f\n", recorder, others_during_work(label));
        sleeper_ends = true;
        pthread_join(sleeper, NULL);
    }
}

static void idle(size_t contexts, bool inside)
{
    const char *label = vmtap_label_new("sleep", NULL, 0);
    static struct vmtap_context others[10000];
    start();
    for (size_t at = 0; at < contexts && at < sizeof others / sizeof *others; at++)
        vmtap_context_new(&others[at], 1, "idle", NULL, 0);
    if (inside) {
        vmtap_execute_begin(&context, 1, "asleep");
        vmtap_function_entry(&context, 1, 1, 0, label);
    }
    usleep(500000);
    for (int round = 0; round < 3; round++) {
        struct rusage before;
        struct rusage after;
        double cpu = cpu_of_others();
        getrusage(RUSAGE_SELF, &before);
        sleep(1);
        getrusage(RUSAGE_SELF, &after);
        printf("%ld %f\n", after.ru_nvcsw - before.ru_nvcsw - 1,
               100 * (cpu_of_others() - cpu) / SECOND);
    }
}

static void serve(long requests)
{
    const char *labels[] = {vmtap_label_new("parse", NULL, 0), vmtap_label_new("reply", NULL, 0)};
    uint64_t parse = 0;
    uint64_t reply = 0;
    uint64_t inside = 0;
    start();
    for (long request = 0; request < requests; request++) {
        usleep(50000);
        uint64_t begun = read_clock(CLOCK_MONOTONIC);
        vmtap_execute_begin(&context, 1, "request");
        parse += call(labels[0], 50000);
        reply += call(labels[1], 150000);
        vmtap_execute_end(&context, 1, "request");
        inside += read_clock(CLOCK_MONOTONIC) - begun;
    }
    printf("%.0f %.0f %.0f %.0f\n", (double)parse, (double)reply, (double)inside, cpu_of_others());
}

int main(int count, char **arguments)
{
    if (count < 3)
        return 2;
    uint64_t first = strtoull(arguments[2], NULL, 10);
    long second = count > 3 ? strtol(arguments[3], NULL, 10) : 0;
    vmtap_context_new(&context, 1, "bench", NULL, 0);
    interval = strcmp(arguments[1], "idle") == 0 ? 0 : first;
    if (strcmp(arguments[1], "busy") == 0)
        busy();
    else if (strcmp(arguments[1], "idle") == 0)
        idle(first, second);
    else
        serve(second);
    vmtap_stop();
    return 0;
}
