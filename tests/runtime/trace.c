/* Traces, precise and coarse: each call that an engine made, in order and on its true stack. */
#include "engine.h"
#include "unit.h"

#include <pthread.h>
#include <unistd.h>

enum { STEPS = 60000, FUNCTIONS = 5000, DEEP = VMTAP_STACK_CAPACITY };

static struct engine *engine;
static unsigned seed = 1;
static const char *functions[FUNCTIONS];
/* Of each call, a hash of the stack that the recording should show. */
static uint64_t expected[STEPS];
static size_t calls, deep_calls;

static int pick(int limit)
{
    return rand_r(&seed) % limit;
}

/* A function's name is its number, and [cut] counts as 0. */
static uint64_t add_frame(uint64_t hash, const char *name)
{
    uint64_t number = 0;
    for (; *name >= '0' && *name <= '9'; name++)
        number = number * 10 + (uint64_t)(*name - '0');
    return hash * 1000003 + number + 1;
}

static void call(const char *function)
{
    uint64_t hash = 0;
    int depth = 0;
    engine_call(engine, function);
    for (int link = 0; link < engine->links; link++) {
        const struct engine_thread *thread = &engine->threads[engine->chain[link]];
        for (int at = 0; at < thread->depth && depth++ < DEEP; at++)
            hash = add_frame(hash, thread->labels[at]);
    }
    deep_calls += depth > DEEP;
    expected[calls++] = depth > DEEP ? add_frame(add_frame(hash, "[cut]"), function) : hash;
}

static void step(int wanted_depth)
{
    int depth = engine_thread(engine)->depth;
    int choice = pick(1000);
    if (engine->links > 1)
        wanted_depth = 3;
    if (choice < 5) {
        engine_switch(engine, 1, engine->links > 1 ? VMTAP_YIELDED : VMTAP_RESUMED);
    } else if (choice < 10 && engine->links > 1) {
        engine_switch(engine, 0, VMTAP_ENDED);
    } else if (choice < 15 && depth > 4) {
        engine_unwind(engine, depth - 4);
    } else if (choice < 20) {
        vmtap_gc_begin(&engine->context, engine_thread_id(engine), 0, "test", 0);
        vmtap_gc_end(&engine->context, engine_thread_id(engine), 0, "test", 0);
    } else if (!depth || choice < (depth < wanted_depth ? 750 : 300)) {
        call(functions[pick(pick(4) ? 10 : FUNCTIONS)]);
    } else {
        engine_return(engine);
    }
}

static void compare_calls(const char *path)
{
    static uint64_t hashes[VMT_MAX_DEPTH + 1];
    size_t depth = 0;
    size_t seen = 0;
    struct vmt_record record;
    FILE *file = fopen(path, "rb");
    struct vmt_reader *reader = vmt_reader_new(file);
    while (vmt_reader_next(reader, &record) == VMT_READ_RECORD) {
        bool is_call = record.type == VMT_CALL;
        const uint32_t *pushed = is_call ? &record.as.call.function.label : record.labels;
        size_t count = record.type == VMT_STACK ? record.count : is_call;
        depth =
            record.type == VMT_STACK ? record.as.stack.keep : depth - (record.type == VMT_RETURN);
        for (size_t at = 0; at < count; at++, depth++)
            hashes[depth + 1] = add_frame(hashes[depth], vmt_reader_label(reader, pushed[at]).text);
        if (is_call && (seen == calls || hashes[depth] != expected[seen++]))
            ck_abort_msg("call %zu of %zu has another stack, %zu deep", seen, calls, depth);
    }
    ck_assert_int_eq(vmt_reader_next(reader, &record), VMT_READ_END);
    ck_assert_uint_eq(seen, calls);
    vmt_reader_free(reader);
    fclose(file);
}

/* It has more functions than a block's cache, and wanders about the stack's capacity. */
static void wander(bool walks, uint64_t flags)
{
    static const int depths[] = {5, DEEP, DEEP + 100, DEEP + 2, 30, 0};
    enum { STAGE = STEPS / (sizeof depths / sizeof *depths) };
    for (int at = 0; at < FUNCTIONS; at++) {
        char name[16];
        snprintf(name, sizeof name, "%d", at + 1);
        functions[at] = vmtap_label_new(name, NULL, 0);
    }
    engine = engine_new(walks, 0);
    ck_assert_int_eq(START(.path = "a.rec", .flags = flags, .interval_ns = 200000), 0);
    engine_begin(engine);
    for (int steps = 0; steps < STEPS; steps++)
        step(depths[steps / STAGE]);
    ck_assert_int_eq(vmtap_stop(), 0);
    engine_free(engine);
    compare_calls("a.rec");
    ck_assert_uint_gt(deep_calls, STAGE / 2);
    ck_assert_uint_ge(read_recording("a.rec", NULL, NULL).status.status.cut_stacks, deep_calls);
}

START_TEST(each_call_has_its_true_stack_at_any_depth)
{
    wander(true, VMTAP_TRACE);
}

START_TEST(so_it_has_without_a_walker)
{
    wander(false, VMTAP_TRACE);
}

START_TEST(so_it_has_in_a_coarse_trace)
{
    wander(true, VMTAP_COARSE);
}

START_TEST(so_it_has_in_a_coarse_trace_without_a_walker)
{
    wander(false, VMTAP_TRACE | VMTAP_COARSE);
}

static void begin_in_main(uint64_t flags)
{
    engine = engine_new(true, 0);
    ck_assert_int_eq(START(.path = "a.rec", .flags = flags), 0);
    engine_begin(engine);
    engine_call(engine, label("main"));
}

static struct reading finish(const char *stack)
{
    ck_assert_int_eq(vmtap_stop(), 0);
    engine_free(engine);
    return read_recording("a.rec", stack, NULL);
}

/* Release 0.1's headers hand each traced event to the library. */
START_TEST(an_engine_that_appends_nothing_inline_is_traced)
{
    struct engine_thread *thread;
    begin_in_main(VMTAP_TRACE);
    thread = engine_thread(engine);
    thread->labels[1] = label("leaf");
    for (int count = 0; count < 10000; count++) {
        ck_assert(VMTAP_WORD_() != VMTAP_LOAD_(engine->context.pushing));
        vmtap_on_entry_(&engine->context, 1, 2, 1, thread->labels[1], 0);
        thread->depth++;
        vmtap_on_return_(&engine->context, 1, 2, 1);
        thread->depth--;
    }
    ck_assert_uint_eq(finish("main;leaf").stack.calls, 10000);
}

START_TEST(the_calls_of_a_coarse_trace_take_no_time_of_their_own)
{
    struct vmt_record record;
    uint64_t time = 0;
    begin_in_main(VMTAP_COARSE);
    for (int count = 0; count < 10000; count++)
        engine_count(engine, label("leaf"), 100);
    ck_assert_uint_eq(finish("main;leaf").stack.calls, 10000);
    FILE *file = fopen("a.rec", "rb");
    struct vmt_reader *reader = vmt_reader_new(file);
    while (vmt_reader_next(reader, &record) == VMT_READ_RECORD) {
        if (record.type > VMT_TYPE_LIMIT && record.time != time)
            ck_abort_msg("a call or a return moved the time");
        time = record.stream == 1 ? record.time : time;
    }
    vmt_reader_free(reader);
    fclose(file);
}

static void *pause_and_resume(void *result)
{
    usleep(200 * 1000);
    *(int *)result = vmtap_pause();
    usleep(200 * 1000);
    *(int *)result |= vmtap_resume();
    return NULL;
}

START_TEST(a_coarse_trace_that_is_paused_in_a_long_call_keeps_the_time_before)
{
    pthread_t other;
    int result = -1;
    uint64_t start = now();
    begin_in_main(VMTAP_COARSE);
    engine_call(engine, label("long"));
    ck_assert_int_eq(pthread_create(&other, NULL, pause_and_resume, &result), 0);
    pthread_join(other, NULL);
    engine_return(engine);
    struct reading reading = finish("main;long");
    ck_assert_int_eq(result, 0);
    ck_assert_uint_ge(reading.stack.time, 190 * MS);
    ck_assert_uint_le(reading.stack.time, now() - start - 190 * MS);
}

UNIT_MAIN("trace", each_call_has_its_true_stack_at_any_depth, so_it_has_without_a_walker,
          so_it_has_in_a_coarse_trace, so_it_has_in_a_coarse_trace_without_a_walker,
          an_engine_that_appends_nothing_inline_is_traced,
          the_calls_of_a_coarse_trace_take_no_time_of_their_own,
          a_coarse_trace_that_is_paused_in_a_long_call_keeps_the_time_before)
