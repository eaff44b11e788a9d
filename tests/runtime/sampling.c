/* Where the tick sampler says that time and bytes went, against what the test itself measured. */
#include "engine.h"
#include "unit.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static struct engine *start_engine(bool walks, uint64_t interval)
{
    struct engine *engine = engine_new(walks, 0);
    ck_assert_int_eq(START(.path = "a.rec", .interval_ns = interval), 0);
    engine_begin(engine);
    return engine;
}

static struct reading finish(struct engine *engine, const char *stack)
{
    engine_end(engine);
    ck_assert_int_eq(vmtap_stop(), 0);
    engine_free(engine);
    return read_recording("a.rec", stack, NULL);
}

static double points(uint64_t part, uint64_t whole)
{
    return 100 * (double)part / (double)whole;
}

static uint64_t on_cpu(struct totals totals)
{
    return totals.time - totals.wait;
}

START_TEST(one_long_call_among_many_short_ones_gets_its_share)
{
    struct engine *engine = start_engine(true, MS / 10);
    const char *brief = label("short");
    uint64_t start = cpu_now();
    uint64_t truth = 0;
    while (cpu_now() - start < 1500 * MS) {
        truth += engine_work(engine, label("long"), 25000000);
        for (int call = 0; call < 50000; call++)
            engine_count(engine, brief, 1000);
    }
    double share = points(truth, cpu_now() - start);
    struct reading reading = finish(engine, "long");
    ck_assert_double_eq_tol(points(on_cpu(reading.stack), on_cpu(reading.all)), share, 3);
}

START_TEST(a_workload_whose_period_is_the_interval_gets_its_shares)
{
    const uint64_t period = MS / 5;
    struct engine *engine = start_engine(false, period);
    const char *functions[] = {label("quarter"), label("rest")};
    for (int calls = 0; calls < 15000; calls++) {
        uint64_t phase = now() % period;
        bool first = phase < period / 4;
        engine_spin(engine, functions[!first], (first ? period / 4 : period) - phase);
    }
    struct reading reading = finish(engine, "quarter");
    /* In step with the workload, a sampler would say 0 or 100. */
    ck_assert_double_eq_tol(points(on_cpu(reading.stack), on_cpu(reading.all)), 25, 10);
}

START_TEST(sleeps_are_not_interrupted_and_count_as_waiting_and_work_does_not)
{
    struct engine *engine = start_engine(true, MS);
    uint64_t slept = 0;
    uint64_t worked = 0;
    for (int round = 0; round < 20; round++) {
        slept += engine_sleep(engine, label("sleep"), 40 * MS);
        worked += engine_work(engine, label("work"), 20000000);
        ck_assert_int_eq(poll(NULL, 0, 2), 0);
    }
    struct reading reading = finish(engine, "sleep");
    ck_assert_double_eq_tol(points(reading.stack.time, slept), 100, 15);
    ck_assert_double_gt(points(reading.stack.wait, reading.stack.time), 97);
    ck_assert_double_eq_tol(points(on_cpu(reading.all), worked), 100, 10);
    ck_assert_double_eq_tol(points(on_cpu(read_recording("a.rec", "work", NULL).stack), worked),
                            100, 20);
}

START_TEST(nested_and_idle_contexts_count_no_time_twice)
{
    struct engine *outer = start_engine(true, MS);
    struct engine *inner = engine_new(false, 0);
    struct engine *idle = engine_new(true, 0);
    uint64_t start = now();
    engine_begin(idle);
    engine_call(idle, label("idle"));
    engine_end(idle);
    engine_call(outer, label("outer"));
    engine_begin(inner);
    uint64_t truth = engine_sleep(inner, label("inner"), 600 * MS);
    engine_end(inner);
    engine_return(outer);
    engine_end(outer);
    uint64_t inside = now() - start;
    usleep(200000);
    engine_begin(outer);
    struct reading reading = finish(outer, "inner");
    ck_assert_double_eq_tol(points(reading.stack.time, truth), 100, 10);
    ck_assert_double_eq_tol(points(reading.all.time, inside), 100, 10);
    engine_free(inner);
    engine_free(idle);
}

static atomic_int waiting;
static atomic_bool released;

static void *wait_in_a_call(void *walks)
{
    struct engine *engine = engine_new(walks != NULL, 0);
    engine_begin(engine);
    engine_call(engine, label("main"));
    engine_call(engine, label("stuck"));
    waiting++;
    while (!released)
        usleep(20000);
    engine_free(engine);
    return NULL;
}

/* The threads never reach a site while the recording runs, and half were stuck before it began. */
START_TEST(calls_that_never_end_get_their_time_on_200_threads)
{
    enum { THREADS = 200 };
    pthread_t threads[THREADS];
    for (int index = 0; index < THREADS; index++) {
        bool early = index < THREADS / 2;
        if (index == THREADS / 2)
            ck_assert_int_eq(START(.path = "a.rec", .interval_ns = MS / 10), 0);
        ck_assert_int_eq(
            pthread_create(&threads[index], NULL, wait_in_a_call, early ? threads : NULL), 0);
        while (waiting <= index)
            usleep(100);
    }
    uint64_t start = now();
    usleep(500000);
    uint64_t least = (now() - start) * THREADS;
    ck_assert_int_eq(vmtap_stop(), 0);
    released = true;
    for (int index = 0; index < THREADS; index++)
        pthread_join(threads[index], NULL);
    struct reading reading = read_recording("a.rec", "main;stuck", NULL);
    ck_assert_uint_ge(reading.stack.time, least);
    ck_assert_double_gt(points(reading.stack.time, reading.all.time), 98);
}

START_TEST(a_program_makes_progress_when_a_sample_costs_more_than_the_interval)
{
    struct engine *engine = start_engine(true, 1000);
    const char *function = label("f");
    for (int depth = 0; depth < 1200; depth++)
        engine_call(engine, function);
    for (uint64_t calls = 0, start = now(); calls < 1000000 || now() - start < 100 * MS; calls++) {
        engine_call(engine, function);
        engine_return(engine);
    }
    struct reading reading = finish(engine, NULL);
    ck_assert_uint_gt(reading.status.status.cut_stacks, 0);
    ck_assert_uint_gt(reading.status.status.ticks, 0);
}

START_TEST(a_sample_of_allocations_is_unbiased_and_follows_frees)
{
    enum { OBJECTS = 2000000 };
    struct engine *engine = engine_new(true, 0);
    struct vmtap_context *context = &engine->context;
    const char *small = label("small");
    const char *large = label("large");
    ck_assert_int_eq(START(.path = "a.rec", .alloc_bytes = 4096), 0);
    engine_begin(engine);
    for (uint64_t object = 1; object <= OBJECTS; object++) {
        bool is_large = object % 100 == 0;
        engine_call(engine, is_large ? large : small);
        vmtap_object_alloc(context, 1, object * 32, is_large ? 3000 : 24, "thing");
        engine_return(engine);
        vmtap_object_move(context, 1, object * 32, object * 32 + 16);
        vmtap_object_free(context, 1, object * 32 + 16, 24, "thing");
    }
    struct reading reading = finish(engine, "small");
    ck_assert_double_eq_tol(points(reading.stack.bytes, 24 * (OBJECTS - OBJECTS / 100)), 100, 5);
    ck_assert_double_eq_tol(points(reading.all.bytes - reading.stack.bytes, 30 * OBJECTS), 100, 5);
    ck_assert_uint_lt(reading.count[VMT_ALLOC], OBJECTS / 50);
    ck_assert_uint_eq(reading.count[VMT_MOVE], reading.count[VMT_ALLOC]);
    ck_assert_uint_eq(reading.count[VMT_FREE], reading.count[VMT_ALLOC]);
}

UNIT_MAIN("sampling", one_long_call_among_many_short_ones_gets_its_share,
          a_workload_whose_period_is_the_interval_gets_its_shares,
          sleeps_are_not_interrupted_and_count_as_waiting_and_work_does_not,
          nested_and_idle_contexts_count_no_time_twice,
          calls_that_never_end_get_their_time_on_200_threads,
          a_program_makes_progress_when_a_sample_costs_more_than_the_interval,
          a_sample_of_allocations_is_unbiased_and_follows_frees)
