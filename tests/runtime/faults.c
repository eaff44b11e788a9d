/*
 * Fails libvmtap's Nth allocation, write or thread start, for every N. The linker wraps the calls.
 */
#include "engine.h"
#include "unit.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_long countdown = -1;
static atomic_bool has_failed, keep_failing;

static bool fails(void)
{
    if (countdown < 0 && !(keep_failing && has_failed))
        return false;
    if (countdown >= 0 && countdown-- != 0)
        return false;
    errno = ENOMEM;
    has_failed = true;
    return true;
}

#define WRAP(type, name, failure, parameters, arguments)                                           \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        return fails() ? (failure) : __real_##name arguments;                                      \
    }

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parameter lists */
WRAP(void *, malloc, NULL, (size_t size), (size))
WRAP(void *, calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, NULL, (void *old, size_t size), (old, size))
WRAP(ssize_t, write, -1, (int fd, const void *bytes, size_t size), (fd, bytes, size))
WRAP(int, pthread_create, EAGAIN,
     (pthread_t * thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument),
     (thread, attributes, run, argument))
/* NOLINTEND(bugprone-macro-parentheses) */

static void expect_true_stack(const char *stack, const char *text, size_t length)
{
    char truth[64];
    snprintf(truth, sizeof truth, "%.*s", (int)length, text);
    if (!strstr(stack, "[unknown]") && strcmp(stack, truth) != 0)
        ck_abort_msg("recorded %s where the stack was %s", stack, truth);
}

static void use_every_call(bool walks)
{
    struct engine *engine = engine_new(walks, 0);
    struct vmtap_context *context = &engine->context;
    struct vmtap_counter *counter = vmtap_counter_new(context, "count");
    const char *made = vmtap_label_new("made", "file", 1);
    const char *f = label("f");
    engine_begin(engine);
    engine_call(engine, f);
    vmtap_host_push(context, made);
    vmtap_code_load(context, 1, 4096, 64, made);
    vmtap_counter_add(counter, 1);
    for (int depth = 0; depth < 1100; depth++)
        engine_call(engine, made);
    vmtap_object_alloc(context, 1, 16, 100, "thing");
    engine_unwind(engine, 1);
    vmtap_host_pop(context, made);
    engine_switch(engine, 1, VMTAP_RESUMED);
    engine_call(engine, f);
    vmtap_mark(context, 2, "stack", "f;f");
    vmtap_gc_begin(context, 2, 0, "test", 0);
    vmtap_gc_phase_begin(context, 2, 0, "mark", 0);
    vmtap_gc_phase_begin(context, 0, 1, "sweep", 1);
    vmtap_object_move(context, 2, 16, 32);
    vmtap_gc_phase_end(context, 2, 0, "mark", 0);
    vmtap_gc_end(context, 2, 0, "test", 0);
    engine_switch(engine, 0, VMTAP_ENDED);
    vmtap_mark(context, 1, "stack", "f");
    vmtap_dump(NULL);
    engine_return(engine);
    engine_end(engine);
    engine_free(engine);
    vmtap_label_free(made);
}

static void fail_each_in_turn(bool walks, struct vmtap_options options, bool for_good)
{
    long nth = 0;
    options.size = sizeof options;
    options.path = "a.rec";
    options.alloc_bytes = 8;
    label("f");
    do {
        has_failed = false;
        keep_failing = for_good;
        countdown = nth++;
        errno = EDOM;
        int started = vmtap_start(&options);
        use_every_call(walks);
        int stopped = vmtap_stop();
        int last_errno = errno;
        countdown = -1;
        keep_failing = false;
        ck_assert_int_eq(last_errno, EDOM);
        ck_assert(has_failed || (started == 0 && stopped == 0));
        if (started != 0)
            continue;
        struct reading reading = read_recording("a.rec", NULL, expect_true_stack);
        ck_assert_msg(stopped ? reading.result != VMT_READ_DAMAGED : reading.result == VMT_READ_END,
                      "failure %ld left a file that reads as %d", nth, reading.result);
        if (!stopped && !reading.status.status.dropped_events)
            ck_assert_uint_eq(reading.all.marks, 2);
    } while (has_failed);
    ck_assert_int_gt(nth, 20);
}

START_TEST(the_engine_runs_on_whichever_call_fails)
{
    for (int variant = 0; variant < 4; variant++) {
        bool walks = variant & 1;
        bool for_good = variant & 2;
        fail_each_in_turn(walks, (struct vmtap_options){.interval_ns = 1000 * MS}, for_good);
        fail_each_in_turn(walks, (struct vmtap_options){.flags = VMTAP_TRACE}, for_good);
        fail_each_in_turn(walks, (struct vmtap_options){.last_ns = 1000 * MS}, for_good);
    }
}

UNIT_MAIN("faults", the_engine_runs_on_whichever_call_fails)
