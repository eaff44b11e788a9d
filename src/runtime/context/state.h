/*
 * What libvmtap knows about one context, as parts that each belong to one module.
 *
 * The OS thread that runs the context holds `lock` through every slow site. The timer thread and
 * whoever starts or stops a recording take it too, always under the registry's. Inline pushes and
 * pops, and the calls and returns of a trace, take no lock: they touch only the pseudo-stack's
 * entries and `fast`.
 */
#ifndef VMT_RUNTIME_CONTEXT_STATE_H
#define VMT_RUNTIME_CONTEXT_STATE_H

#include "runtime/sample/signals.h"
#include "runtime/tracers/publish.h"

/* No word ever has this value, so a site that compares with it always calls the library. */
#define VMT_NEVER UINT64_MAX

/* It only ever moves down this list. */
enum vmt_life {
    VMT_OPEN,
    VMT_FORBIDDEN,
    VMT_UNLOADED, /* the engine's binary is gone, and perhaps the context with it */
    VMT_FREED,
};

/* What the next site has to catch up with. */
enum vmt_news { VMT_NO_NEWS, VMT_NEW_SETTINGS, VMT_NEW_RECORDING };

/* site.c's. While the word equals `tracing`, calls go straight to `stream`. */
struct vmt_fast_trace {
    _Atomic uint64_t tracing;
    volatile struct vmtap_word *word;
    struct vmt_stream *stream; /* only the engine's OS thread closes it */
};

/* site.c's. */
struct vmt_refresh {
    uint64_t done_at;
    bool under_way;
};

/* counter.c's, under the registry's lock. */
struct vmt_counters {
    struct vmt_counter_entry *first;
    uint64_t repeated_at;
};

struct vmtap_state_ {
    struct vmt_fast_trace fast;
    /* 0, or the generation of the process in which it was taken. */
    _Alignas(8) atomic_uint lock;
    _Atomic enum vmt_life life;
    enum vmt_news news;
    struct vmtap_context *context;
    struct vmt_run run;
    struct vmt_emitter emitter;
    struct vmt_call_stack stack;
    struct vmt_tracers tracers;
    struct vmt_sampler sampler;
    struct vmt_signals signals;
    struct vmt_objects *objects;
    struct vmt_code *code;
    struct vmt_refresh refresh;
    struct vmtap_engine engine;
    struct vmt_counters counters;
    struct vmtap_state_ *next, *previous; /* the registry's */
    char name[];
};

typedef struct vmtap_state_ vmt_state;

/* NULL: no memory. */
vmt_state *vmt_state_new(struct vmtap_context *context, const struct vmtap_engine *engine,
                         const struct vmtap_binary_ *binary);
/* Frees what the parts hold, once the settings are empty. The state itself is for free(). */
void vmt_state_free_parts(vmt_state *state);

/* The lock. It has the rank VMT_RANK_CONTEXT, and nothing under it is a point of cancellation. */

/* Counts forks from 1, so that a child can tell a lock whose holder it has not inherited. */
extern unsigned vmt_generation;
void vmt_state_wait(vmt_state *state);

static inline bool vmt_state_try_unranked(vmt_state *state)
{
    unsigned holder = 0;
    return atomic_compare_exchange_strong_explicit(&state->lock, &holder, vmt_generation,
                                                   memory_order_acquire, memory_order_relaxed);
}

/* Safe in a signal handler. It leaves a lock that a fork has orphaned to the two below. */
static inline bool vmt_state_try_lock(vmt_state *state)
{
    /* A signal may come under any lock, and a try cannot deadlock. */
    if (VMT_TEST_BUILD && vmt_ranks_held() >= VMT_RANK_CONTEXT)
        return false;
    bool locked = vmt_state_try_unranked(state);
    if (VMT_TEST_BUILD && locked)
        vmt_rank_enter(VMT_RANK_CONTEXT);
    return locked;
}

static inline void vmt_state_lock(vmt_state *state)
{
    if (VMT_TEST_BUILD)
        vmt_rank_enter(VMT_RANK_CONTEXT);
    if (__builtin_expect(!vmt_state_try_unranked(state), 0))
        vmt_state_wait(state);
}

/* Locks, but gives up after a while if some thread is leaving: it may have interrupted a site. */
bool vmt_state_visit(vmt_state *state);
/* Around an exit or an unload. */
void vmt_states_leaving(bool leaving);

static inline void vmt_state_unlock(vmt_state *state)
{
    atomic_store_explicit(&state->lock, 0, memory_order_release);
    if (VMT_TEST_BUILD)
        vmt_rank_leave(VMT_RANK_CONTEXT);
}

/* The rest need the lock, but for this one, which needs the registry's. */
void vmt_state_decline(vmt_state *state, enum vmt_life life);

static inline enum vmt_life vmt_life_of(const vmt_state *state)
{
    return atomic_load_explicit(&state->life, memory_order_relaxed);
}

/* Makes the context's next site call the library. The caller vouches for the context's memory. */
static inline void vmt_state_force_call(vmt_state *state)
{
    atomic_store_explicit(&state->fast.tracing, VMT_NEVER, memory_order_relaxed);
    VMTAP_STORE_(state->context->quiet, VMT_NEVER);
    VMTAP_STORE_(state->context->pushing, VMT_NEVER);
}

/*
 * Hands over new settings, or none unless it is open. Time before `tick` is not the context's. One
 * that does not run may lie on a dead thread's stack, so it is left to notice the next tick.
 */
void vmt_state_configure(vmt_state *state, const struct vmt_record_settings *settings,
                         uint64_t tick);

/* Events may have been missed. See vmt_stack_distrust(). */
void vmt_state_distrust(vmt_state *state, bool thread_is_gone);

#endif
