#include "runtime/sample/sampler.h"

#include "runtime/record/emitter.h"

#include <stdlib.h>

/* An answer that comes sooner than this after its tick shows a thread that was on the CPU. */
#define PROMPT (15 * VMT_MICROSECOND)
/*
 * About what a sample takes, in nanoseconds. The timer keeps its ticks six times that apart for the
 * shallowest context, and a deeper one skips ticks that come sooner than three times its frames'.
 */
enum { SAMPLE_COST = 140, FRAME_COST = 6 };

/* A copy of a stack that depends on none of the engine's memory. */
struct vmt_still {
    struct vmt_shown shown;
    struct vmt_label labels[];
};

#define RELAXED(place) atomic_load_explicit(&(place), memory_order_relaxed)
#define SET_RELAXED(place, value) atomic_store_explicit(&(place), value, memory_order_relaxed)

static uint64_t off_cpu(const vmt_state *state, uint64_t *now)
{
    uint64_t cpu = vmt_read_clock(RELAXED(state->cpu_clock));
    *now = vmt_now();
    return cpu ? *now - cpu : 0;
}

/* A context that owes an answer keeps the baseline of the first tick that it missed. */
void vmt_sample_baseline(vmt_state *state, uint64_t tick_time)
{
    uint64_t now;
    if (!RELAXED(state->timed) || RELAXED(state->consumed) < RELAXED(state->baseline_time))
        return;
    SET_RELAXED(state->baseline_off_cpu, off_cpu(state, &now));
    SET_RELAXED(state->baseline_time, tick_time);
}

uint64_t vmt_sample_least_gap(const vmt_state *state)
{
    return RELAXED(state->timed) ? 6 * (SAMPLE_COST + FRAME_COST * RELAXED(state->sampled_depth))
                                 : UINT64_MAX;
}

/*
 * The stack has been the same since the first tick that the context missed. The share of that
 * stretch that its thread spent off the CPU is the share of the sample that was spent waiting.
 */
static uint64_t time_waiting(vmt_state *state, uint64_t from, uint64_t weight)
{
    if (weight < PROMPT || !RELAXED(state->timed))
        return 0;
    uint64_t baseline = RELAXED(state->baseline_time);
    uint64_t before = RELAXED(state->baseline_off_cpu);
    uint64_t since = baseline > from ? baseline : from + state->settings.interval;
    uint64_t now = vmt_now();
    if (!baseline || !before || now < since + PROMPT ||
        now - state->cpu_read_at < VMT_CPU_CLOCK_PERIOD)
        return 0;
    uint64_t after = off_cpu(state, &now);
    state->cpu_read_at = now;
    if (after <= before)
        return 0;
    if (after - before >= now - since)
        return weight;
    return (uint64_t)((double)weight * (double)(after - before) / (double)(now - since));
}

static uint64_t latest_tick(const vmt_state *state)
{
    return VMTAP_LOAD_(state->word->tick_time);
}

static void record(vmt_state *state, uint64_t tick_time, const struct vmt_shown *shown)
{
    struct vmt_record sample;
    uint64_t from = RELAXED(state->consumed);
    sample.type = VMT_SAMPLE;
    sample.time = tick_time;
    sample.as.sample.weight = tick_time - from;
    sample.as.sample.wait = time_waiting(state, from, tick_time - from);
    SET_RELAXED(state->consumed, tick_time);
    vmt_emit_at(state, &sample, shown);
}

static void forget_still(vmt_state *state)
{
    if (state->still) {
        free(state->still);
        state->still = NULL;
    }
}

void vmt_sample_answer(vmt_state *state, uint64_t thread, uint64_t entering)
{
    forget_still(state);
    if (!state->running || !vmt_records(state, VMT_MODE_TICK))
        return;
    uint64_t tick_time = latest_tick(state);
    if (tick_time <= RELAXED(state->consumed) + 3 * FRAME_COST * RELAXED(state->sampled_depth))
        return;
    struct vmt_shown shown = vmt_show(state, thread, entering);
    SET_RELAXED(state->sampled_depth, shown.stack.depth);
    record(state, tick_time, &shown);
}

void vmt_sample_from_now(vmt_state *state)
{
    uint64_t tick_time = latest_tick(state);
    forget_still(state);
    SET_RELAXED(state->consumed,
                tick_time > state->settings.since ? tick_time : state->settings.since);
    SET_RELAXED(state->baseline_time, 0);
}

static bool copy_label(struct vmt_peek *peek, struct vmt_label *copy, const char *label)
{
    return vmt_peek(peek, &copy->head, (const void *)((uintptr_t)label - sizeof copy->head),
                    sizeof copy->head) &&
           copy->head.length <= VMTAP_LABEL_BYTES_ && copy->head.kind < VMT_KIND_TEXT &&
           copy->head.id != 0 && vmt_peek(peek, copy->text, label, copy->head.length + 1) &&
           vmt_label_is_sound(copy->text, copy->head.length);
}

static struct vmt_still *copy_stack(vmt_state *state, struct vmt_peek *peek)
{
    struct vmt_shown shown;
    struct vmt_walked walked;
    struct vmt_walk_request request = {.limit = VMTAP_STACK_CAPACITY, .remote = peek};
    if (state->stacking && !state->stale && !state->changed)
        shown = vmt_show_pseudo_stack(state);
    else if (vmt_walk(state, &request, &walked))
        shown = vmt_show_walked(state, &walked);
    else
        return NULL;
    size_t depth = shown.stack.depth;
    struct vmt_still *still =
        malloc(sizeof *still + depth * (sizeof still->labels[0] + sizeof(const char *)));
    if (!still)
        return NULL;
    const char **labels = (const char **)(void *)&still->labels[depth];
    for (size_t index = 0; index < depth; index++) {
        if (!copy_label(peek, &still->labels[index], shown.stack.labels[index])) {
            free(still);
            return NULL;
        }
        labels[index] = still->labels[index].text;
    }
    still->shown = shown;
    still->shown.stack.labels = labels;
    return still;
}

static bool same_stack(const struct vmt_still *one, const struct vmt_still *other)
{
    if (!one || !other || one->shown.stack.depth != other->shown.stack.depth)
        return false;
    for (size_t index = 0; index < one->shown.stack.depth; index++)
        if (one->labels[index].head.id != other->labels[index].head.id)
            return false;
    return true;
}

/* The engine may have been between two sites when it was summoned, so two reads must agree. */
static struct vmt_still *read_still(vmt_state *state)
{
    struct vmt_peek peek = {0};
    struct vmt_still *first = copy_stack(state, &peek);
    struct vmt_still *second = first ? copy_stack(state, &peek) : NULL;
    vmt_peek_release(&peek);
    if (!same_stack(first, second)) {
        free(first);
        first = NULL;
    }
    free(second);
    return first;
}

void vmt_sample_remotely(vmt_state *state, bool settle)
{
    static const char *const not_sampled[] = {vmt_not_sampled.text};
    if (!state->running || state->unloaded || !vmt_records(state, VMT_MODE_TICK))
        return;
    uint64_t tick_time = latest_tick(state);
    uint64_t consumed = RELAXED(state->consumed);
    if (tick_time <= consumed)
        return;
    /* The tick has 16 bits: a context that misses it for long could see its old value again. */
    vmt_summon(state);
    bool overdue = tick_time - consumed >= VMT_STILL_AFTER + 2 * state->settings.interval ||
                   vmt_now() - tick_time >= VMT_STILL_AFTER;
    if (overdue && !state->still)
        state->still = read_still(state);
    if (state->still && (overdue || settle))
        record(state, tick_time, &state->still->shown);
    else if (settle)
        record(state, tick_time, &(struct vmt_shown){.stack = {not_sampled, 1}});
}
