/* Whom the timer ticks for, and when it rests. */
#include "engine.h"
#include "runtime/sample/meter.h"
#include "runtime/sample/rest.h"
#include "unit.h"

#include <stdatomic.h>
#include <sys/resource.h>

/* An engine with no site at its calls. It looks at `asked` between steps. */
static struct {
    struct vmtap_context context;
    const char *_Atomic function;
    atomic_bool asked, executes;
    atomic_uint interrupts, strays;
} polled;

static int walk_polled(struct vmtap_context *context, struct vmtap_walk *walk)
{
    (void)context;
    vmtap_walk_add(walk, 1, 1, polled.function);
    return 0;
}

static void interrupt(struct vmtap_context *context)
{
    polled.strays += context != &polled.context || !polled.executes;
    polled.interrupts++;
    polled.asked = true;
}

static void make_polled(size_t size, unsigned flags)
{
    static struct vmtap_engine engine = {.walk = walk_polled, .interrupt = interrupt};
    engine.size = size;
    polled.function = label("first");
    vmtap_context_new(&polled.context, 1, "polled", &engine, flags);
}

static void begin_polled(void)
{
    polled.executes = true;
    vmtap_execute_begin(&polled.context, 1, "run");
}

static void end_polled(void)
{
    vmtap_execute_end(&polled.context, 1, "run");
    polled.executes = false;
}

static void run_polled(const char *function, int polls)
{
    polled.function = label(function);
    while (polls > 0) {
        if (atomic_exchange(&polled.asked, false)) {
            vmtap_poll(&polled.context, 1);
            polls--;
        }
    }
}

START_TEST(an_engine_that_polls_when_interrupted_is_sampled)
{
    make_polled(sizeof(struct vmtap_engine), 0);
    begin_polled();
    ck_assert_int_eq(START(.path = "a.rec"), 0);
    run_polled("first", 40);
    run_polled("second", 40);
    end_polled();
    ck_assert_int_eq(vmtap_stop(), 0);
    ck_assert_uint_gt(read_recording("a.rec", "first", NULL).stack.time, 0);
    struct reading reading = read_recording("a.rec", "second", NULL);
    ck_assert_uint_gt(reading.stack.time, 0);
    ck_assert_uint_ge(reading.count[VMT_SAMPLE], 70);
}

START_TEST(it_is_interrupted_only_inside_an_execution)
{
    make_polled(sizeof(struct vmtap_engine), 0);
    ck_assert_int_eq(START(.path = "a.rec", .interval_ns = MS / 10), 0);
    while (polled.interrupts < 200) {
        begin_polled();
        for (uint64_t start = now(); now() - start < MS / 50;)
            continue;
        end_polled();
        for (uint64_t start = now(); now() - start < MS / 50;)
            continue;
    }
    ck_assert_int_eq(vmtap_stop(), 0);
    ck_assert_uint_eq(polled.strays, 0);
}

static void expect_no_interrupt(size_t size, unsigned flags)
{
    make_polled(size, flags);
    ck_assert_int_eq(START(.path = "a.rec"), 0);
    begin_polled();
    for (int ticks = 0; ticks < 3; ticks++)
        for (uint64_t word = VMTAP_WORD_(); word == VMTAP_WORD_();)
            usleep(100);
    ck_assert_int_eq(vmtap_stop(), 0);
    ck_assert_uint_eq(polled.interrupts, 0);
}

START_TEST(what_lies_behind_an_older_and_smaller_struct_is_not_called)
{
    expect_no_interrupt(offsetof(struct vmtap_engine, interrupt), 0);
}

START_TEST(a_forbidden_context_is_not_interrupted)
{
    expect_no_interrupt(sizeof(struct vmtap_engine), VMTAP_FORBIDDEN);
}

/* A sleep always comes back late, here by up to half the interval. */
START_TEST(a_timer_that_always_wakes_late_achieves_the_rate)
{
    const uint64_t interval = 100000;
    uint64_t random = 1;
    struct vmt_pace pace;
    vmt_pace_start(&pace, 0, interval);
    for (int ticks = 0; ticks < 100000; ticks++)
        vmt_pace_tick(&pace, pace.due + vmt_random_below(&random, interval / 2));
    ck_assert_double_eq_tol((double)pace.last / 100000, interval, (double)interval / 100);
}

/* Each tenth of the first interval must come to its own length, in the weights of its ticks. */
START_TEST(ticks_that_begin_at_a_drawn_phase_favour_no_part_of_the_work)
{
    enum { INTERVAL = 1000, ROUNDS = 400000, BEGIN = 10000 };
    double weights[10] = {0};
    struct vmt_pace pace;
    vmt_pace_start(&pace, 1, INTERVAL);
    for (int round = 0; round < ROUNDS; round++) {
        struct vmt_tick_phase phase = vmt_pace_phase(&pace);
        vmt_pace_set(&pace, BEGIN - phase.since, BEGIN + phase.until);
        for (; pace.due < BEGIN + INTERVAL; vmt_pace_tick(&pace, pace.due))
            weights[(pace.due - BEGIN) / 100] += (double)(pace.due - pace.last);
    }
    for (int tenth = 0; tenth < 10; tenth++)
        ck_assert_double_eq_tol(weights[tenth] / ROUNDS, 100, 3);
}

/* The thread runs and answers each tick for 200 ms, then sleeps through 10 ticks. */
START_TEST(a_sleep_that_begins_while_the_timer_coasts_is_waiting)
{
    const uint64_t start = 1000 * MS;
    struct vmt_meter meter = {0};
    uint64_t time = start;
    int readings = 0;
    vmt_meter_note(&meter, time, MS, 0);
    struct vmt_meter_point mark = vmt_meter_mark(&meter, time);
    for (int tick = 1; tick <= 210; tick++) {
        time += MS;
        if (!vmt_meter_coast(&meter, time)) {
            vmt_meter_note(&meter, time, (uint64_t)(1 + (tick < 200 ? tick : 200)) * MS, 0);
            readings++;
        }
        if (tick <= 200) {
            struct vmt_weights weights = vmt_meter_weigh(&meter, &mark, time, MS, VMT_ITSELF);
            ck_assert(weights.seen == MS && weights.wait == 0);
        }
    }
    struct vmt_weights sleep = vmt_meter_weigh(&meter, &mark, time, MS, VMT_ITSELF);
    ck_assert(sleep.seen == 10 * MS && sleep.wait == 10 * MS);
    ck_assert_int_lt(readings, 70);
}

static void await_rest(void)
{
    if (!HAS_LINUX)
        UNIT_SKIP("POSIX has no way to wake the timer at once, so it does not rest");
    while (vmt_rest.state != VMT_RESTING)
        usleep(2000);
}

/* Of all threads but this one. A busy machine can only make them fewer. */
static double wake_ups_a_second(void)
{
    struct rusage before;
    struct rusage after;
    uint64_t start = now();
    getrusage(RUSAGE_SELF, &before);
    usleep(600000);
    getrusage(RUSAGE_SELF, &after);
    return (double)(after.ru_nvcsw - before.ru_nvcsw - 1) * 1e9 / (double)(now() - start);
}

static const uint64_t modes[] = {0, VMTAP_TRACE, VMTAP_LINES};

START_TEST(an_idle_process_seldom_wakes_and_a_long_sleep_keeps_all_its_time)
{
    for (size_t mode = 0; mode < (RACES_ARE_CHECKED ? 2 : 3); mode++) {
        struct engine *engine = engine_new(true, 0);
        if (START(.path = "a.rec", .flags = modes[mode]) == -ENOTSUP)
            UNIT_SKIP("there is no signal sampler");
        await_rest();
        double idle = wake_ups_a_second();
        engine_begin(engine);
        engine_call(engine, label("sleep"));
        uint64_t start = now();
        await_rest();
        double asleep = wake_ups_a_second();
        uint64_t slept = now() - start;
        engine_return(engine);
        engine_end(engine);
        uint64_t inside = now() - start;
        ck_assert_int_eq(vmtap_stop(), 0);
        engine_free(engine);
        /* ThreadSanitizer has a thread of its own. */
        ck_assert_msg(RACES_ARE_CHECKED || (idle < 50 && asleep < 100), "%f, %f", idle, asleep);
        struct reading reading = read_recording("a.rec", "sleep", NULL);
        ck_assert_uint_gt(reading.all.time, slept - 2 * MS);
        ck_assert_uint_lt(reading.all.time, inside + 100 * MS);
        ck_assert_uint_gt(reading.stack.time, slept / 2);
    }
}

START_TEST(work_after_a_rest_gets_none_of_the_rest)
{
    for (size_t mode = 0; mode < (RACES_ARE_CHECKED ? 2 : 3); mode++) {
        struct engine *engine = engine_new(true, 0);
        if (START(.path = "a.rec", .flags = modes[mode]) == -ENOTSUP)
            UNIT_SKIP("there is no signal sampler");
        await_rest();
        usleep(50000);
        uint64_t start = now();
        engine_begin(engine);
        while (vmt_rest_is_broken())
            continue;
        for (int calls = 0; calls < 100; calls++)
            engine_work(engine, label("work"), 300000);
        engine_end(engine);
        uint64_t inside = now() - start;
        ck_assert_int_eq(vmtap_stop(), 0);
        engine_free(engine);
        uint64_t recorded = read_recording("a.rec", NULL, NULL).all.time;
        ck_assert_uint_gt(recorded, 0);
        ck_assert_uint_lt(recorded, inside + 2 * MS);
    }
}

static bool is_server_sampled_fairly(struct engine *engine)
{
    uint64_t first = 0;
    uint64_t all = 0;
    ck_assert_int_eq(START(.path = "a.rec", .interval_ns = MS / 10), 0);
    for (int request = 0; request < 120; request++) {
        await_rest();
        engine_begin(engine);
        uint64_t taken = engine_spin(engine, label("first"), MS / 20);
        first += taken;
        all += taken + engine_spin(engine, label("second"), 3 * MS / 20);
        engine_end(engine);
    }
    ck_assert_int_eq(vmtap_stop(), 0);
    struct reading reading = read_recording("a.rec", "first", NULL);
    double share = (double)reading.stack.time / (double)first;
    double total = (double)reading.all.time / (double)all;
    printf("# the first function got %.2f of its time, and both %.2f\n", share, total);
    fflush(stdout);
    return share > 0.7 && share < 1.3 && total > 0.85 && total < 1.15;
}

/*
 * The first function ends before a sleeping timer could wake. On a CPU that others fill, any timer
 * misses so short a request, so there are several tries.
 */
START_TEST(a_server_whose_every_request_ends_a_rest_gets_its_shares_and_total)
{
    struct engine *engine = engine_new(true, 0);
    if (RACES_ARE_CHECKED || getenv("EMULATED"))
        UNIT_SKIP("a tick takes longer here than the request");
    for (int tries = 1; !is_server_sampled_fairly(engine); tries++)
        ck_assert_int_lt(tries, 30);
    engine_free(engine);
}

UNIT_MAIN("ticks", an_engine_that_polls_when_interrupted_is_sampled,
          it_is_interrupted_only_inside_an_execution,
          what_lies_behind_an_older_and_smaller_struct_is_not_called,
          a_forbidden_context_is_not_interrupted, a_timer_that_always_wakes_late_achieves_the_rate,
          ticks_that_begin_at_a_drawn_phase_favour_no_part_of_the_work,
          a_sleep_that_begins_while_the_timer_coasts_is_waiting,
          an_idle_process_seldom_wakes_and_a_long_sleep_keeps_all_its_time,
          work_after_a_rest_gets_none_of_the_rest,
          a_server_whose_every_request_ends_a_rest_gets_its_shares_and_total)
