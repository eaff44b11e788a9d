/*
 * events CALLS: a loop of calls that each report an entry and a return, and nothing else.
 * Prints the nanoseconds that one event took. -DLTTNG reports to LTTng-UST in place of vmtap,
 * and -DCLOCK only reads the clock that a trace would.
 *
 * events CALLS 2 runs two contexts at once, and prints the slower.
 */
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <vmtap.h>

#ifdef LTTNG
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "lttng_provider.h"
#endif

static long calls;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

__attribute__((noinline)) static void call(struct vmtap_context *context, uint64_t frame,
                                           const char *label)
{
#ifdef LTTNG
    (void)context;
    lttng_ust_tracepoint(peer, event, frame, label);
    lttng_ust_tracepoint(peer, event, frame, NULL);
#elif defined(CLOCK) && defined(__x86_64__)
    __asm__ __volatile__("rdtsc; rdtsc" : : : "rax", "rdx");
#elif defined(CLOCK)
    now();
    now();
#else
    vmtap_function_entry(context, 1, frame, 1, label);
    vmtap_function_return(context, 1, frame, 1);
#endif
    __asm__ __volatile__("" : : "r"(context), "r"(frame), "r"(label));
}

static void *run(void *result)
{
    struct vmtap_context context;
    const char *label = vmtap_label_new("call", "events.c", 1);
    vmtap_context_new(&context, 1, "events", NULL, 0);
    vmtap_execute_begin(&context, 1, "events");
    vmtap_function_entry(&context, 1, 1, 0, label);
    double start = now();
    for (long done = 0; done < calls; done++)
        call(&context, 2 + (uint64_t)done % 4, label);
    *(double *)result = (now() - start) / (2.0 * (double)calls);
    vmtap_function_return(&context, 1, 1, 0);
    vmtap_execute_end(&context, 1, "events");
    vmtap_context_free(&context, 1);
    vmtap_label_free(label);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t other;
    double own = 0;
    double others = 0;
    int two = argc > 2 && strcmp(argv[2], "2") == 0;
    calls = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    if (two && pthread_create(&other, NULL, run, &others) != 0)
        return 2;
    run(&own);
    if (two)
        pthread_join(other, NULL);
    printf("%f\n", own > others ? own : others);
    return 0;
}
