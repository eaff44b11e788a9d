/* Gives a running context's time to its stacks, from one tick to another. */
#ifndef VMT_RUNTIME_SAMPLE_SAMPLER_H
#define VMT_RUNTIME_SAMPLE_SAMPLER_H

#include "runtime/record/emitter.h"
#include "runtime/sample/meter.h"

/* A tick that is unanswered for this long means a stack that is not changing. */
#define VMT_OVERDUE (50 * VMT_MILLISECOND)

struct vmt_sampler {
    struct vmt_meter *meter; /* of its OS thread; valid only while it runs, and may be NULL */
    struct vmt_meter_point mark;
    uint64_t depth;                  /* of the last sample */
    struct vmt_remote_stack *remote; /* what another thread read, until the next site */
    struct vmt_emitter *emitter;
};

/* No time before `tick`, or before the settings changed, is the context's own. */
void vmt_sampler_restart(struct vmt_sampler *sampler, uint64_t tick);
void vmt_sampler_forget_stack(struct vmt_sampler *sampler);

/* The records for the time up to `tick`: one of [not sampled], and one of a stack. Or weight 0. */
struct vmt_samples {
    struct vmt_record unseen, seen;
};

void vmt_sampler_weigh(struct vmt_sampler *sampler, uint64_t tick, enum vmt_witness witness,
                       struct vmt_samples *samples);

/* On the engine's OS thread, before an event: records the old stack if `tick` is new. */
void vmt_sampler_answer(struct vmt_sampler *sampler, uint64_t tick, uint64_t thread,
                        uint64_t entering);

/*
 * On another OS thread, while the next site must wait: records a context whose answer is overdue.
 */
void vmt_sampler_answer_remotely(struct vmt_sampler *sampler, uint64_t tick);

/* No site will come in time: gives what is left to a stack that was read, or to [not sampled]. */
void vmt_sampler_give_up(struct vmt_sampler *sampler, uint64_t tick);

/* The mean time between ticks that a context can afford, by the depth of its samples. */
uint64_t vmt_sampler_least_gap(uint64_t depth);

#endif
