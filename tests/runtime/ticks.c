/* Whom the timer ticks for, and when it rests. */
#include "engine.h"
#include "unit.h"

#include <stdatomic.h>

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

UNIT_MAIN("ticks", an_engine_that_polls_when_interrupted_is_sampled,
          it_is_interrupted_only_inside_an_execution,
          what_lies_behind_an_older_and_smaller_struct_is_not_called,
          a_forbidden_context_is_not_interrupted)
