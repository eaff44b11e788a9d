/*
 * Seeded random runs of the make-believe engine, with the recorder switched on and off at any
 * depth. Each mark carries the stack that the engine really had, to compare with the recorded one.
 */
#include "engine.h"
#include "unit.h"

enum { STEPS = 20000, SEEDS = 4, FUNCTIONS = 20 };

static struct engine *engine;
static bool hosted[ENGINE_THREADS][ENGINE_DEPTH];
static unsigned seed;
static uint64_t marks, unknown;

static int pick(int limit)
{
    return rand_r(&seed) % limit;
}

static bool *host_frame(void)
{
    return &hosted[engine_thread_id(engine) - 1][engine_thread(engine)->depth - 1];
}

static void mark_true_stack(const char *on_top)
{
    char text[VMT_MAX_TEXT];
    char *at = text;
    for (int link = 0; link < engine->links; link++) {
        const struct engine_thread *thread = &engine->threads[engine->chain[link]];
        for (int depth = 0; depth < thread->depth; depth++) {
            if (at > text + sizeof text - 64)
                return;
            at = stpcpy(stpcpy(at, ";"), thread->labels[depth]);
            at = stpcpy(at, hosted[engine->chain[link]][depth] ? ";host" : "");
        }
    }
    stpcpy(at, on_top);
    vmtap_mark(&engine->context, engine_thread_id(engine), "stack", text);
}

static void compare(const char *stack, const char *text, size_t length)
{
    static const char base[] = "[unknown]";
    char recorded[2 * VMT_MAX_TEXT];
    bool partial = strncmp(stack, base, strlen(base)) == 0;
    size_t known =
        (size_t)snprintf(recorded, sizeof recorded, "%s%s", partial || !*stack ? "" : ";",
                         stack + (partial ? strlen(base) : 0));
    marks++;
    unknown += partial;
    if ((partial ? known > length : known != length) ||
        memcmp(recorded, text + length - known, known) != 0)
        ck_abort_msg("recorded %s where the stack was %.*s", stack, (int)length, text);
}

static void change_thread(void)
{
    int other = 1 + pick(ENGINE_THREADS - 1);
    enum vmtap_switch reason = engine->links > 1 ? (enum vmtap_switch)pick(4) : VMTAP_RESUMED;
    for (int link = 0; link < engine->links; link++)
        if (engine->chain[link] == other && (reason == VMTAP_RESUMED || reason == VMTAP_REPLACED))
            return;
    if (reason != VMTAP_RESUMED)
        memset(hosted[engine_thread_id(engine) - 1], 0, sizeof hosted[0]);
    engine_switch(engine, other, reason);
}

static void collect(void)
{
    struct vmtap_context *context = &engine->context;
    uint64_t thread = engine_thread_id(engine);
    vmtap_gc_begin(context, thread, 0, "test", 0);
    vmtap_gc_phase_begin(context, thread, 1, "young", 0);
    vmtap_gc_phase_begin(context, thread, 2, "old", 0);
    mark_true_stack(";[gc];[gc: young];[gc: old]");
    vmtap_gc_phase_end(context, thread, 1, "young", 0);
    mark_true_stack(";[gc];[gc: old]");
    vmtap_gc_phase_end(context, thread, 2, "old", 0);
    vmtap_gc_end(context, thread, 0, "test", 0);
}

static void step(void)
{
    int depth = engine_thread(engine)->depth;
    int choice = pick(100);
    if (choice < 40) {
        char name[8];
        snprintf(name, sizeof name, "f%d", pick(FUNCTIONS));
        engine_call(engine, label(name));
        *host_frame() = false;
    } else if (choice < 80 && depth) {
        if (*host_frame())
            vmtap_host_pop(&engine->context, label("host"));
        else
            engine_return(engine);
        if (engine_thread(engine)->depth == depth)
            *host_frame() = false;
    } else if (choice < 80 && engine->links == 1) {
        /* Only this settles where a host's frame lay that was pushed while no stack was kept. */
        engine_end(engine);
        engine_begin(engine);
    } else if (choice < 83 && depth) {
        engine_unwind(engine, pick(depth));
    } else if (choice < 93) {
        change_thread();
    } else if (choice < 96 && depth && !*host_frame()) {
        vmtap_host_push(&engine->context, label("host"));
        *host_frame() = true;
    } else if (choice >= 96) {
        collect();
    }
    mark_true_stack("");
}

static void run(bool walks, uint64_t flags)
{
    for (unsigned first = 1; first <= SEEDS; first++) {
        bool on = true;
        seed = first;
        engine = engine_new(walks, 0);
        engine_begin(engine);
        for (int steps = 0; steps < STEPS; steps++) {
            if (steps == 100)
                ck_assert_int_eq(START(.path = "model.rec", .flags = flags), 0);
            if (steps > 100 && pick(150) == 0)
                ck_assert_int_eq((on = !on) ? vmtap_resume() : vmtap_pause(), 0);
            step();
        }
        ck_assert_int_eq(vmtap_stop(), 0);
        engine_free(engine);
        ck_assert_int_eq(read_recording("model.rec", NULL, compare).result, VMT_READ_END);
    }
    ck_assert_uint_gt(marks, STEPS);
    ck_assert_uint_le(unknown, walks ? 0 : marks * 9 / 10);
}

START_TEST(walked_stacks_are_the_true_ones)
{
    run(true, 0);
}

START_TEST(traced_stacks_with_a_walker_are_the_true_ones)
{
    run(true, VMTAP_TRACE);
}

START_TEST(pushed_stacks_are_true_as_far_as_they_are_known)
{
    run(false, 0);
}

START_TEST(traced_stacks_without_a_walker_are_true_as_far_as_they_are_known)
{
    run(false, VMTAP_TRACE);
}

START_TEST(pushes_past_the_capacity_count_so_that_pops_balance)
{
    engine = engine_new(false, 0);
    ck_assert_int_eq(START(.path = "deep.rec", .flags = VMTAP_TRACE), 0);
    engine_begin(engine);
    for (int depth = 0; depth < 1200; depth++)
        engine_call(engine, label("f"));
    ck_assert_int_eq(vmtap_context_stack(&engine->context)->depth, 1200);
    engine_unwind(engine, 1100);
    while (engine_thread(engine)->depth > 1)
        engine_return(engine);
    engine_call(engine, label("after"));
    ck_assert_int_eq(vmtap_stop(), 0);
    engine_free(engine);
    struct reading reading = read_recording("deep.rec", "f;after", NULL);
    ck_assert_uint_eq(reading.stack.calls, 1);
    ck_assert_uint_eq(reading.all.calls, 1201);
    ck_assert_uint_eq(reading.status.status.cut_stacks, 1200 - VMTAP_STACK_CAPACITY);
}

UNIT_MAIN("model", walked_stacks_are_the_true_ones, traced_stacks_with_a_walker_are_the_true_ones,
          pushed_stacks_are_true_as_far_as_they_are_known,
          traced_stacks_without_a_walker_are_true_as_far_as_they_are_known,
          pushes_past_the_capacity_count_so_that_pops_balance)
