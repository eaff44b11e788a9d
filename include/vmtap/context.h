/* A context, and the entry points through which the facade reaches libvmtap. */
#ifndef VMTAP_CONTEXT_H
#define VMTAP_CONTEXT_H

#include <vmtap/chain.h>
#include <vmtap/stack.h>
#include <vmtap/walk.h>
#include <vmtap/word.h>

VMTAP_BEGIN_C_

/*
 * One engine instance. The engine embeds it and never moves it: its address is the context's id.
 * The layout is the same in all three builds. Only libvmtap and the facade write it.
 */
struct vmtap_context {
    uint64_t quiet;   /* while the word equals this, calls and returns need nothing */
    uint64_t pushing; /* while it equals this, they need only a push or a pop */
    struct vmtap_stack *stack;
    uint64_t wants_;
    int64_t allocation_budget_;
    struct vmtap_state_ *state_;
    const char *name_;
    const uint8_t *sampled_;
    uint32_t entered_; /* its executions that began inline, and that the library has not seen */
    uint32_t closed_;
    struct vmtap_chain chain;
    uint64_t reserved_[1];
};

/* In wants_: the library needs events although the word is 0. */
#define VMTAP_WANTS_EVENTS_ 1U

/* The slot of `sampled_` that is 0 if the recorder does not hold the object at `address`. */
#define VMTAP_SAMPLED_SLOTS_ 16384U
#define VMTAP_SAMPLED_SLOT_(address) (((address) >> 4) % VMTAP_SAMPLED_SLOTS_)

struct vmtap_position {
    uint64_t frame;
    const void *function; /* of vmtap_label_set_function(), or NULL */
    /* For the innermost frame: the registers that calls preserve, as the signal found them. */
    const uint64_t *registers;
    size_t register_count;
    /* For the engine to set, if it can. The path may be relative to the working folder. */
    uint32_t line;
    const char *source;
};

/* What an engine offers. Set `size` to sizeof (struct vmtap_engine) and unused members to 0. */
struct vmtap_engine {
    size_t size;
    /* Lists the live frames. Returns 0, or -1 if they cannot be told. See <vmtap/walk.h>. */
    int (*walk)(struct vmtap_context *context, struct vmtap_walk *walk);
    /* Brings counters up to date with vmtap_counter_add(), shortly before they are read. */
    void (*refresh)(struct vmtap_context *context);
    /* Tells the line of a live frame. It runs in a signal handler, on the context's OS thread. */
    void (*locate)(struct vmtap_context *context, struct vmtap_position *position);
    /* The native functions that only dispatch calls, as shell patterns with spaces between. */
    const char *dispatch;
    /*
     * For an engine with no site at each call: asks it to call vmtap_poll() at its next safe point.
     * It runs at each tick, on another OS thread, while the context is inside an execution.
     */
    void (*interrupt)(struct vmtap_context *context);
    /* Names the plug-in with which `vmtap stack` reads this engine. See <vmtap/walk.h>. */
    const struct vmtap_walker *walker;
    uint64_t flags;
};

/* In `flags`: the engine never reports a call, so it can be sampled but not traced. */
#define VMTAP_NO_CALL_SITES 1U
/* In `flags`, for `vmtap check`: at an entry, the walker already lists the new frame. */
#define VMTAP_PUSHES_FIRST 2U

/* The reason of a thread switch. */
enum vmtap_switch {
    VMTAP_RESUMED = 0, /* `previous` resumed `thread` */
    VMTAP_YIELDED = 1, /* `previous` yielded */
    VMTAP_ENDED = 2,   /* `previous` ended, and its frames are gone */
    VMTAP_REPLACED = 3 /* `thread` takes the place of `previous` */
};

/* Engines carry these numbers in their code: append only. */
enum vmtap_event_ {
    VMTAP_ON_UNWIND_,
    VMTAP_ON_SWITCH_,
    VMTAP_ON_THREAD_FREE_,
    VMTAP_ON_FRAME_,
    VMTAP_ON_COMPILE_BEGIN_,
    VMTAP_ON_COMPILE_END_,
    VMTAP_ON_GC_BEGIN_,
    VMTAP_ON_GC_END_,
    VMTAP_ON_PHASE_BEGIN_,
    VMTAP_ON_PHASE_END_,
    VMTAP_ON_ALLOC_,
    VMTAP_ON_FREE_,
    VMTAP_ON_MOVE_,
    VMTAP_ON_TASK_SCHEDULE_,
    VMTAP_ON_TASK_CANCEL_,
    VMTAP_ON_TASK_BEGIN_,
    VMTAP_ON_TASK_END_,
    VMTAP_ON_MARK_,
    VMTAP_ON_CODE_LOAD_,
    VMTAP_ON_CODE_UNLOAD_,
    VMTAP_ON_EXECUTE_BEGIN_,
    VMTAP_ON_EXECUTE_END_,
    VMTAP_ON_HOST_PUSH_,
    VMTAP_ON_HOST_POP_,
    VMTAP_ON_POLL_,
    VMTAP_ON_TASK_JOIN_
};

/* The parts of the engine's binary that the library uses: probe sites stay in that file. */
struct vmtap_binary_ {
    size_t size;
    volatile struct vmtap_word *word;
    /* The three helped semaphores as word bits, for back ends that keep them elsewhere. */
    uint64_t (*enabled)(void);
    void (*frame)(uint64_t context, uint64_t thread, uint64_t frame, uint64_t parent,
                  const char *label);
    void (*publish)(uint64_t context, uint64_t thread, uint64_t address);
    void (*counter)(uint64_t context, uint64_t thread, const char *name, int64_t value);
};

/* The library's, for each OS thread. While `entered` is 0, an execution may begin inline. */
struct vmtap_os_thread_ {
    uintptr_t entered; /* that context's `state_` */
    uint64_t thread;
};

/*
 * A whole walker, for an engine that lets the context keep its chain. `frames` lists those of one
 * thread, innermost first, and returns as a walker does.
 */
VMTAP_INLINE_ int vmtap_walk_threads(struct vmtap_context *context, struct vmtap_walk *walk,
                                     int (*frames)(struct vmtap_context *context,
                                                   struct vmtap_walk *walk, uint64_t thread))
{
    struct vmtap_chain chain = {walk->thread, NULL};
    if (!walk->thread && !vmtap_walk_read(walk, &chain, &context->chain, sizeof chain))
        return -1;
    while (frames(context, walk, chain.thread) == 0) {
        if (!chain.link)
            return 0;
        if (!vmtap_walk_read(walk, &chain, chain.link, sizeof chain))
            break;
    }
    return -1;
}

#if VMTAP_LINKED

/* Returns 1 for the first context of a binary. */
VMTAP_API_ int vmtap_on_context_new_(struct vmtap_context *context, uint64_t thread,
                                     const struct vmtap_engine *engine,
                                     const struct vmtap_binary_ *binary, int forbidden);
VMTAP_API_ void vmtap_on_context_free_(struct vmtap_context *context);
VMTAP_API_ struct vmtap_os_thread_ *vmtap_own_os_thread_(void);
VMTAP_API_ void vmtap_on_unload_(volatile struct vmtap_word *word);
VMTAP_API_ void vmtap_on_entry_(struct vmtap_context *context, uint64_t thread, uint64_t frame,
                                uint64_t parent, const char *label, uint64_t native);
VMTAP_API_ void vmtap_on_return_(struct vmtap_context *context, uint64_t thread, uint64_t frame,
                                 uint64_t parent);
VMTAP_API_ void vmtap_on_event_(struct vmtap_context *context, enum vmtap_event_ event,
                                uint64_t thread, uint64_t first, uint64_t second, const char *name);

/* From now on the context records and publishes nothing. Its probes still fire. Any OS thread. */
VMTAP_API_ void vmtap_context_forbid(struct vmtap_context *context);

/* The context's pseudo-stack, whose address holds until the context is freed. NULL: no memory. */
VMTAP_API_ struct vmtap_stack *vmtap_context_stack(struct vmtap_context *context);

/* With VMTAP_NO_CALL_SITES: publishes the walked stack for one probe's sake, or withdraws it. */
VMTAP_API_ void vmtap_context_show_stack(struct vmtap_context *context, int shown);

#else

VMTAP_INLINE_ void vmtap_context_show_stack(struct vmtap_context *context, int shown)
{
    (void)context, (void)shown;
}

VMTAP_INLINE_ void vmtap_context_forbid(struct vmtap_context *context)
{
    (void)context;
}

VMTAP_INLINE_ struct vmtap_stack *vmtap_context_stack(struct vmtap_context *context)
{
    (void)context;
    return NULL;
}

#endif

VMTAP_END_C_

#endif
