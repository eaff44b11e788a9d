/*
 * What libvmtap knows about one context.
 *
 * The OS thread that runs the context holds `lock` through every slow site. The timer thread and
 * whoever starts or stops a recording take it too. Inline pushes and pops, and the calls and
 * returns of a trace, take no lock: they touch only what is marked as the engine's.
 *
 * Locks nest in this order: the session's, the registry's, a state's, the spool's.
 */
#ifndef VMT_RUNTIME_STATE_H
#define VMT_RUNTIME_STATE_H

#include "format/stream.h"
#include "runtime/os/clock.h"

#include <vmtap/context.h>

/* No word ever has this value, so a site that compares with it always calls the library. */
#define VMT_NEVER UINT64_MAX

/* What the recording asks of every context. */
struct vmt_settings {
    struct vmt_spool *spool;            /* NULL while nothing is recorded */
    uint64_t mode;                      /* enum vmt_mode */
    uint64_t interval, signal_interval; /* of the sampler that is used; the other is 0 */
    uint64_t alloc_bytes;
    struct vmt_clock clock;
    bool paused;
    uint64_t since; /* the start, or the latest pause or resume */
};

/* A frame that is no call. It lies directly above the call `frame` of `thread`; 0 is the root. */
struct vmt_overlay {
    const char *label;
    uint64_t thread, frame;
    uint64_t zone;       /* or for the host's, the label's address */
    unsigned executions; /* of the context, when it was pushed */
    enum vmt_overlay_kind { VMT_PAUSE, VMT_PHASE, VMT_COMPILE, VMT_HOST } kind;
};

/* One thread of the resumer chain on the pseudo-stack. */
struct vmt_link {
    uint64_t thread;
    int32_t base;
    int32_t unknown_at; /* the entry that stands for its unknown frames, or -1 */
};

struct vmtap_state_ {
    /* The engine's: while the word equals `tracing`, calls go straight to `trace`. */
    _Atomic uint64_t tracing;
    volatile struct vmtap_word *word;
    struct vmt_stream *trace;
    struct vmt_clock clock;

    /* In a word of its own, because compilers read neighbouring flags in one load. */
    _Alignas(8) atomic_bool lock;
    _Alignas(8) bool changed; /* the settings, since the engine last looked */
    bool joined;              /* the engine has seen the present recording */
    bool forbidden;
    bool unloaded; /* the engine's binary, and perhaps the context with it */
    bool freed;
    bool word_was_zero; /* so events may have been missed */
    struct vmtap_context *context;
    struct vmtap_engine engine;
    struct vmtap_binary_ binary;
    struct vmt_settings settings;
    struct vmt_stream *stream; /* opened by the first record */
    char *name;

    /* Executions */
    unsigned executions;
    uint64_t root_thread; /* of the outermost one */
    bool running;         /* innermost on its OS thread */
    const struct vmt_os_thread *owner;
    uint64_t os_thread;

    /* Recording */
    uint64_t spans;     /* a bit for each open span, innermost lowest: its beginning was written */
    uint64_t paused_at; /* a pause that the trace does not show yet */
    uint64_t refresh_at;

    /* Sampling */
    uint64_t cpu_read_at;
    struct vmt_still *still; /* the stack that the timer thread read, until the next site */
    struct vmt_signals *signals;

    /* Stacks */
    bool stacking;    /* the pseudo-stack is kept */
    bool stale;       /* it must be seeded before its next use */
    uint64_t entered; /* during an event: the native stack address for the frames that it adds */
    struct vmt_link *chain;
    size_t links, chain_room;
    uint64_t *deep; /* the frames past its capacity */
    size_t deep_room;
    struct vmt_overlay *overlays;
    size_t overlay_count, overlay_room;
    struct vmt_phase_label *phase_labels;
    struct vmt_frame_list {
        struct vmtap_frame *frames;
        size_t room;
    } walked;
    const char **shown;
    size_t shown_room;

    /* Tracers */
    union vmtap_word_bits attached;
    uint64_t semaphores_seen;
    uint64_t announce_at;

    struct vmt_objects *objects;
    struct vmt_code *code;

    /* Under the registry's lock. */
    struct vmtap_state_ *next, *previous;
    struct vmt_counter *counters;

    /* What the timer thread reads or writes at a tick, without the lock. */
    _Atomic uint64_t consumed; /* the time up to which samples were taken */
    _Atomic uint64_t sampled_depth;
    atomic_bool timed; /* it runs, and `cpu_clock` is its OS thread's */
    _Atomic clockid_t cpu_clock;
    _Atomic uint64_t baseline_time, baseline_off_cpu;
};

typedef struct vmtap_state_ vmt_state;

void vmt_wait_for_lock(vmt_state *state);

static inline bool vmt_try_lock(vmt_state *state)
{
    return !atomic_exchange_explicit(&state->lock, true, memory_order_acquire);
}

static inline void vmt_state_lock(vmt_state *state)
{
    if (__builtin_expect(!vmt_try_lock(state), 0))
        vmt_wait_for_lock(state);
}

static inline void vmt_state_unlock(vmt_state *state)
{
    atomic_store_explicit(&state->lock, false, memory_order_release);
}

/* Whether the context is being recorded in one of `modes`, and not paused. */
static inline bool vmt_records(const vmt_state *state, uint64_t modes)
{
    return (state->settings.mode & modes) && !state->settings.paused;
}

#define VMT_ANY_MODE UINT64_MAX

/* Makes the context's next site call the library, and so wait for the lock. */
static inline void vmt_summon(vmt_state *state)
{
    atomic_store_explicit(&state->tracing, VMT_NEVER, memory_order_relaxed);
    if (!state->unloaded && !state->freed) {
        VMTAP_STORE_(state->context->quiet, VMT_NEVER);
        VMTAP_STORE_(state->context->pushing, VMT_NEVER);
    }
}

#endif
