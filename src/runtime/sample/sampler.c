#include "runtime/sample/sampler.h"

#include "format/heap.h"
#include "runtime/sample/remote.h"
#include "runtime/sample/rest.h"

/*
 * About what a sample takes, in nanoseconds. The timer keeps its ticks six times that apart for the
 * shallowest context, and a deeper one skips ticks that come sooner than three times its frames'.
 */
enum { SAMPLE_COST = 140, FRAME_COST = 6 };

static const char *const not_sampled_labels[] = {vmt_not_sampled.text};
static const struct vmt_stack_view not_sampled = {.stack = {not_sampled_labels, 1}};

uint64_t vmt_sampler_least_gap(uint64_t depth)
{
    return 6 * (SAMPLE_COST + FRAME_COST * depth);
}

void vmt_sampler_forget_stack(struct vmt_sampler *sampler)
{
    if (sampler->remote) {
        vmt_heap_free(sampler->remote);
        sampler->remote = NULL;
    }
}

void vmt_sampler_restart(struct vmt_sampler *sampler, uint64_t tick)
{
    uint64_t since = sampler->emitter->settings.since;
    tick = vmt_rest_latest(tick);
    vmt_sampler_forget_stack(sampler);
    sampler->mark = vmt_meter_mark(sampler->meter, tick > since ? tick : since);
}

static void set_sample(struct vmt_record *sample, uint64_t time, uint64_t weight, uint64_t wait)
{
    sample->type = VMT_SAMPLE;
    sample->time = time;
    sample->as.sample.weight = weight;
    sample->as.sample.wait = wait;
}

void vmt_sampler_weigh(struct vmt_sampler *sampler, uint64_t tick, enum vmt_witness witness,
                       struct vmt_samples *samples)
{
    struct vmt_weights weights = vmt_meter_weigh(sampler->meter, &sampler->mark, tick,
                                                 sampler->emitter->settings.interval, witness);
    set_sample(&samples->unseen, tick - weights.seen, weights.unseen, weights.unseen_wait);
    set_sample(&samples->seen, tick, weights.seen, weights.wait);
}

static void record(struct vmt_sampler *sampler, const struct vmt_samples *samples,
                   const struct vmt_stack_view *view)
{
    if (samples->unseen.as.sample.weight)
        vmt_emit_at(sampler->emitter, &samples->unseen, &not_sampled);
    if (samples->seen.as.sample.weight)
        vmt_emit_at(sampler->emitter, &samples->seen, view);
}

void vmt_sampler_answer(struct vmt_sampler *sampler, uint64_t tick, uint64_t thread,
                        uint64_t entering)
{
    struct vmt_samples samples;
    struct vmt_stack_view view;
    vmt_sampler_forget_stack(sampler);
    tick = vmt_rest_latest(tick);
    if (tick <= sampler->mark.time + 3 * FRAME_COST * sampler->depth)
        return;
    vmt_sampler_weigh(sampler, tick, VMT_ITSELF, &samples);
    vmt_stack_now(sampler->emitter->stack,
                  &(struct vmt_viewpoint){.entering = entering, .entering_thread = thread}, &view);
    sampler->depth = view.stack.depth;
    if (sampler->meter)
        atomic_store_explicit(&sampler->meter->depth, (uint32_t)sampler->depth,
                              memory_order_relaxed);
    record(sampler, &samples, &view);
}

static void answer_for(struct vmt_sampler *sampler, uint64_t tick)
{
    struct vmt_samples samples;
    if (tick <= sampler->mark.time)
        return;
    vmt_sampler_weigh(sampler, tick, VMT_ANOTHER, &samples);
    record(sampler, &samples, sampler->remote ? &sampler->remote->view : &not_sampled);
}

void vmt_sampler_answer_remotely(struct vmt_sampler *sampler, uint64_t tick)
{
    if (tick - sampler->mark.time < VMT_OVERDUE + 2 * sampler->emitter->settings.interval &&
        vmt_now() - tick < VMT_OVERDUE)
        return;
    if (!sampler->remote)
        sampler->remote = vmt_read_remotely(sampler->emitter->stack);
    if (sampler->remote)
        answer_for(sampler, tick);
}

void vmt_sampler_give_up(struct vmt_sampler *sampler, uint64_t tick)
{
    /* At rest the last tick may be long past. */
    vmt_rest_break(false);
    answer_for(sampler, vmt_rest_latest(tick));
}
