/*
 * The stack rebuilder against a model: a small engine that keeps its true stacks in plain arrays,
 * acts at random, and reports what it does.
 */
#include "format/rebuild.h"

#include "format/label.h"
#include "unit.h"

#include <vmtap/context.h>

enum { THREADS = 6, DEPTH = 700, SEEDS = 150, STEPS = 3000 };

static const char *const names[] = {"a", "b", "c", "d", "e"};

struct model {
    uint64_t random;
    struct {
        uint64_t id; /* VMTAP_NO_FRAME for an activity */
        const char *label;
    } frames[THREADS][DEPTH];
    int depth[THREADS];
    int chain[THREADS], chained;
    struct vmt_rebuild *listener; /* NULL while nobody listens */
};

#define REPORT(model, event, ...)                                                                  \
    do {                                                                                           \
        if ((model)->listener && vmt_rebuild_##event((model)->listener, __VA_ARGS__))              \
            ck_abort_msg("a sound " #event " was called an imbalance");                            \
    } while (0)

static int pick(struct model *model, int limit)
{
    model->random = model->random * 6364136223846793005U + 1442695040888963407U;
    return (int)((model->random >> 33) % (uint64_t)limit);
}

static uint64_t id_of(int thread)
{
    return (uint64_t)thread + 100;
}

/* The id of the top call among the first `depth` frames. */
static uint64_t call_below(const struct model *model, int thread, int depth)
{
    while (depth && model->frames[thread][depth - 1].id == VMTAP_NO_FRAME)
        depth--;
    return depth ? model->frames[thread][depth - 1].id : 0;
}

static void push(struct model *model, int thread, uint64_t id, const char *label)
{
    model->frames[thread][model->depth[thread]].id = id;
    model->frames[thread][model->depth[thread]++].label = label;
}

/* Ids follow the depth, so they are reused at once, and in every thread. */
static void call(struct model *model, int thread)
{
    int depth = model->depth[thread];
    const char *label = names[pick(model, 5)];
    REPORT(model, entry, id_of(thread), (uint64_t)depth * 64 + 64, call_below(model, thread, depth),
           label);
    push(model, thread, (uint64_t)depth * 64 + 64, label);
}

static void enter(struct model *model, int thread)
{
    const char *label = pick(model, 2) ? vmt_gc.text : vmt_compile.text;
    REPORT(model, enter, label);
    push(model, thread, VMTAP_NO_FRAME, label);
}

static void pop(struct model *model, int thread)
{
    int depth = --model->depth[thread];
    if (model->frames[thread][depth].id == VMTAP_NO_FRAME)
        REPORT(model, leave, model->frames[thread][depth].label);
    else
        REPORT(model, return, id_of(thread), model->frames[thread][depth].id,
               call_below(model, thread, depth));
}

static void unwind(struct model *model, int thread)
{
    int keep =
        model->depth[thread] - pick(model, model->depth[thread] < 9 ? model->depth[thread] : 9);
    while (keep < model->depth[thread] && model->frames[thread][keep].id == VMTAP_NO_FRAME)
        keep++;
    model->depth[thread] = keep;
    REPORT(model, unwind, id_of(thread), call_below(model, thread, keep));
}

static void replay(struct model *model, int thread)
{
    for (int at = 0; at < model->depth[thread]; at++)
        if (model->frames[thread][at].id != VMTAP_NO_FRAME)
            REPORT(model, replay, id_of(thread), model->frames[thread][at].id,
                   call_below(model, thread, at), model->frames[thread][at].label);
}

static void switch_threads(struct model *model, int running)
{
    int other = pick(model, THREADS);
    bool suspended = true;
    for (int at = 0; at < model->chained; at++)
        suspended = suspended && model->chain[at] != other;
    int way = pick(model, 6);
    if (suspended && way == 0) {
        model->depth[other] = 0;
        if (model->listener)
            vmt_rebuild_thread_free(model->listener, id_of(other));
    } else if (suspended) {
        bool replaces = way == 1 && model->chained > 1;
        model->chained -= replaces;
        model->chain[model->chained++] = other;
        REPORT(model, switch, id_of(other), id_of(running),
               replaces ? VMTAP_REPLACED : VMTAP_RESUMED);
        replay(model, other);
        if (!model->depth[other])
            call(model, other);
    } else if (model->chained > 1) {
        int resumer = model->chain[--model->chained - 1];
        if (way == 0)
            model->depth[running] = 0;
        /* An event on the resumer implies the yield. */
        if (way == 1 && model->depth[resumer] < DEPTH)
            call(model, resumer);
        else
            REPORT(model, switch, id_of(resumer), id_of(running),
                   way ? VMTAP_YIELDED : VMTAP_ENDED);
    }
}

static void step(struct model *model, int growth, bool activities)
{
    int thread = model->chain[model->chained - 1];
    int depth = model->depth[thread];
    int action = pick(model, 100);
    if (depth == 0 || (action < growth && depth < DEPTH - 50))
        call(model, thread);
    else if (action < 88 && depth > 1)
        pop(model, thread);
    else if (action < 90)
        unwind(model, thread);
    else if (action < 93 && activities && depth < DEPTH - 50)
        enter(model, thread);
    else
        switch_threads(model, thread);
}

static size_t true_stack(const struct model *model, const char **labels)
{
    size_t count = 0;
    for (int at = 0; at < model->chained; at++)
        for (int frame = 0; frame < model->depth[model->chain[at]]; frame++)
            labels[count++] = model->frames[model->chain[at]][frame].label;
    return count;
}

static void expect_true_stack(const struct model *model)
{
    const char *labels[THREADS * DEPTH];
    const struct vmt_shown *shown = vmt_rebuild_shown(model->listener);
    size_t count = true_stack(model, labels);
    size_t frames = count;
    if (count > VMT_REBUILD_SHOWN) {
        labels[VMT_REBUILD_SHOWN + 1] = labels[count - 1];
        labels[VMT_REBUILD_SHOWN] = vmt_cut.text;
        count = VMT_REBUILD_SHOWN + 2;
    }
    if (shown->frames != frames || shown->depth != count ||
        memcmp(shown->labels, labels, count * sizeof *labels) != 0)
        ck_abort_msg("shows %zu frames, and not the %zu true ones", shown->frames, frames);
}

/* Does `shown` fit `truth`, if each [unknown] may stand for any frames? */
static bool fits(const char *const *shown, size_t depth, const char *const *truth, size_t count)
{
    for (; depth && strcmp(*shown, "[unknown]") != 0; shown++, depth--, truth++, count--)
        if (!count || *shown != *truth)
            return false;
    if (!depth)
        return !count;
    for (size_t skipped = 0; skipped <= count; skipped++)
        if (fits(shown + 1, depth - 1, truth + skipped, count - skipped))
            return true;
    return false;
}

static struct model *new_model(int seed)
{
    struct model *model = calloc(1, sizeof *model);
    ck_assert_ptr_nonnull(model);
    model->random = (uint64_t)seed;
    model->chained = 1;
    return model;
}

START_TEST(shows_the_true_stack_after_every_event)
{
    size_t deepest = 0;
    for (int seed = 0; seed < SEEDS; seed++) {
        const char *copy[VMT_REBUILD_SHOWN + 2];
        struct model *model = new_model(seed);
        model->listener = vmt_rebuild_new(false);
        struct vmt_shown *shown = vmt_rebuild_shown(model->listener);
        for (int at = 0; at < STEPS; at++) {
            step(model, seed % 10 ? 48 : 90, true);
            expect_true_stack(model);
            for (; shown->unchanged < shown->depth; shown->unchanged++)
                copy[shown->unchanged] = shown->labels[shown->unchanged];
            if (memcmp(copy, shown->labels, shown->depth * sizeof *copy) != 0)
                ck_abort_msg("seed %d: a label changed beneath `unchanged`", seed);
            deepest = shown->frames > deepest ? shown->frames : deepest;
        }
        vmt_rebuild_free(model->listener);
        free(model);
    }
    ck_assert_uint_gt(deepest, VMT_REBUILD_SHOWN);
}
END_TEST

START_TEST(never_guesses_after_a_loss_and_recovers_with_a_replay)
{
    for (int seed = 0; seed < SEEDS; seed++) {
        const char *truth[THREADS * DEPTH];
        struct model *model = new_model(seed);
        struct vmt_rebuild *rebuild = vmt_rebuild_new(true);
        const struct vmt_shown *shown = vmt_rebuild_shown(rebuild);
        for (int round = 0; round < 8; round++) {
            model->listener = NULL;
            for (int lost = pick(model, 60); lost >= 0; lost--)
                step(model, 50, false);
            vmt_rebuild_forget(rebuild);
            model->listener = rebuild;
            for (int at = pick(model, 60); at > 0; at--) {
                step(model, 48, false);
                if (!fits(shown->labels, shown->depth, truth, true_stack(model, truth)))
                    ck_abort_msg("seed %d: shows a stack that the engine did not have", seed);
            }
            call(model, model->chain[model->chained - 1]);
            for (int at = 0; at < model->chained; at++)
                replay(model, model->chain[at]);
            for (int at = 0; at < 60; at++) {
                expect_true_stack(model);
                step(model, 48, false);
            }
        }
        vmt_rebuild_free(rebuild);
        free(model);
    }
}
END_TEST

START_TEST(survives_any_sequence_of_events)
{
    struct model *model = new_model(1);
    for (int round = 0; round < 400; round++) {
        struct vmt_rebuild *rebuild = vmt_rebuild_new(round % 2);
        const struct vmt_shown *shown = vmt_rebuild_shown(rebuild);
        for (int at = 0; at < 1000; at++) {
            uint64_t thread = (uint64_t)pick(model, 4);
            uint64_t first = (uint64_t)pick(model, 7) - 1;
            uint64_t second = (uint64_t)pick(model, 6) - (uint64_t)pick(model, 2);
            const char *label = names[pick(model, 2)];
            int event = pick(model, 11);
            if (event < 3)
                vmt_rebuild_entry(rebuild, thread, first, second, label);
            else if (event < 5)
                vmt_rebuild_replay(rebuild, thread, first, second, label);
            else if (event == 5)
                vmt_rebuild_return(rebuild, thread, first, second);
            else if (event == 6)
                vmt_rebuild_unwind(rebuild, thread, first);
            else if (event == 7)
                vmt_rebuild_switch(rebuild, thread, first, second % 4);
            else if (event == 8)
                vmt_rebuild_thread_free(rebuild, thread);
            else
                (event == 9 ? vmt_rebuild_enter : vmt_rebuild_leave)(rebuild, label);
            for (size_t frame = 0; frame < shown->depth; frame++)
                if (!shown->labels[frame] || !strchr("ab[", *shown->labels[frame]))
                    ck_abort_msg("frame %zu has no label that it was given", frame);
        }
        vmt_rebuild_free(rebuild);
    }
    free(model);
}
END_TEST

START_TEST(a_frame_that_is_not_there_makes_the_stack_unknown)
{
    struct vmt_rebuild *rebuild = vmt_rebuild_new(false);
    const struct vmt_shown *shown = vmt_rebuild_shown(rebuild);
    vmt_rebuild_entry(rebuild, 1, 10, 0, "main");
    vmt_rebuild_entry(rebuild, 1, 20, 10, "f");
    ck_assert_int_eq(vmt_rebuild_entry(rebuild, 1, 40, 30, "h"), VMT_NO_SUCH_PARENT);
    ck_assert_str_eq(shown->culprit, "f");
    ck_assert_uint_eq(shown->depth, 2);
    ck_assert_str_eq(shown->labels[0], "[unknown]");
    ck_assert_str_eq(shown->labels[1], "h");
    vmt_rebuild_free(rebuild);
}
END_TEST

START_TEST(an_error_unwinds_from_any_depth)
{
    struct vmt_rebuild *rebuild = vmt_rebuild_new(false);
    const struct vmt_shown *shown = vmt_rebuild_shown(rebuild);
    for (uint64_t frame = 1; frame <= 500000; frame++)
        vmt_rebuild_entry(rebuild, 1, frame, frame - 1, "deep");
    ck_assert_uint_eq(shown->frames, 500000);
    ck_assert_str_eq(shown->labels[shown->depth - 2], "[cut]");
    ck_assert_str_eq(shown->labels[shown->depth - 1], "deep");
    ck_assert_int_eq(vmt_rebuild_unwind(rebuild, 1, 2), VMT_BALANCED);
    ck_assert_int_eq(vmt_rebuild_entry(rebuild, 1, 3, 2, "next"), VMT_BALANCED);
    ck_assert_uint_eq(shown->depth, 3);
    ck_assert_str_eq(shown->labels[2], "next");
    vmt_rebuild_free(rebuild);
}
END_TEST

UNIT_MAIN("rebuild", shows_the_true_stack_after_every_event,
          never_guesses_after_a_loss_and_recovers_with_a_replay, survives_any_sequence_of_events,
          a_frame_that_is_not_there_makes_the_stack_unknown, an_error_unwinds_from_any_depth)
