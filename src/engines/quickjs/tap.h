/*
 * What vmtap keeps in a QuickJS runtime, and the calls that need none of the engine's private
 * types.
 *
 * A runtime is a context. Each run of a generator or an async function is a thread, whose id is
 * that of its one frame of its own. The engine links the frames of all running threads into one
 * list, in the order of the resumer chain.
 */
#ifndef VMT_ENGINES_QUICKJS_TAP_H
#define VMT_ENGINES_QUICKJS_TAP_H

#define VMTAP_MEMORY_OPERANDS

#include <quickjs.h>
#include <stdbool.h>
#include <vmtap.h>

#pragma GCC visibility push(hidden)

/* A C function's object has room for an index, but not for a pointer. */
union vmt_js_slot {
    const char *label;
    uint32_t next_free;
};

/* The first member of the patched JSRuntime. */
struct vmt_js {
    struct vmtap_context context;
    unsigned executions; /* calls from the host that have not returned */
    bool heap_is_full;   /* why the next collection runs */

    union vmt_js_slot *slots; /* slot 0 always holds the unknown label */
    union vmt_js_slot only_slot;
    uint32_t slot_count;
    uint32_t slot_capacity;
    uint32_t free_slot; /* 0: none */

    uint64_t source_hash;       /* of the script without a file that is being compiled, or 0 */
    struct vmt_js_whole *whole; /* that which the running code belongs to, or NULL */

    const size_t *heap_bytes;
    struct vmtap_counter *heap_counter;
};

struct vmt_js_task {
    uint64_t id;
    const char *name; /* must outlive the task */
};

static inline struct vmt_js *vmt_js_of(JSRuntime *runtime)
{
    return (struct vmt_js *)runtime;
}

static inline uint64_t vmt_js_thread(const struct vmt_js *tap)
{
    return tap->context.chain.thread;
}

/* walk.c */
int vmt_js_walk(struct vmtap_context *context, struct vmtap_walk *walk);
extern const struct vmtap_walker vmt_js_walker;

/* Names the runtimes that this OS thread makes from now on. */
void vmt_js_name_runtimes(const char *name);
void vmt_js_open(struct vmt_js *tap, const size_t *heap_bytes);
void vmt_js_close(struct vmt_js *tap);

/* Only the outermost pair is an execution: the inner ones come from built-in functions. */
VMTAP_INLINE_ void vmt_js_enter(JSRuntime *runtime, const char *name)
{
    struct vmt_js *tap = vmt_js_of(runtime);
    if (tap->executions++ == 0)
        vmtap_execute_begin(&tap->context, vmt_js_thread(tap), name);
}

VMTAP_INLINE_ void vmt_js_leave(JSRuntime *runtime, const char *name)
{
    struct vmt_js *tap = vmt_js_of(runtime);
    if (--tap->executions == 0)
        vmtap_execute_end(&tap->context, vmt_js_thread(tap), name);
}

/* Makes a label and returns its slot, which is 0 without memory. */
uint32_t vmt_js_slot_new(struct vmt_js *tap, const char *name);
void vmt_js_slot_free(struct vmt_js *tap, uint32_t slot);

struct vmt_js_task vmt_js_task_schedule(JSRuntime *runtime, const char *name);
void vmt_js_task_cancel(JSRuntime *runtime, struct vmt_js_task task);
void vmt_js_task_begin(JSRuntime *runtime, struct vmt_js_task task);
void vmt_js_task_end(JSRuntime *runtime, struct vmt_js_task task);

/* A task of the module's `run`, with all its turns: whole.c */
struct vmt_js_whole {
    size_t references;
    struct vmt_js_whole *outer; /* that which ran it; its turns are that one's too */
    uint64_t first;
    struct vmt_js_task turn; /* the one that runs, or is scheduled */
    unsigned entered;
    bool in_turn, finished;
    char name[];
};

/* Has one reference. NULL: no memory. */
struct vmt_js_whole *vmt_js_whole_new(JSRuntime *runtime, struct vmt_js_task first);
/* Between the two, a turn of it runs, unless it has finished. */
void vmt_js_whole_enter(JSRuntime *runtime, struct vmt_js_whole *whole);
void vmt_js_whole_leave(JSRuntime *runtime, struct vmt_js_whole *whole);
void vmt_js_whole_finish(JSRuntime *runtime, struct vmt_js_whole *whole);
/* Finishes it when `promise` settles. False if that is not a pending promise. */
bool vmt_js_finish_with(JSContext *realm, struct vmt_js_whole *whole, JSValueConst promise);
void vmt_js_whole_free(JSRuntime *runtime, struct vmt_js_whole *whole);

/* Both take NULL. */
static inline struct vmt_js_whole *vmt_js_whole_hold(struct vmt_js_whole *whole)
{
    if (whole)
        whole->references++;
    return whole;
}

static inline void vmt_js_whole_release(JSRuntime *runtime, struct vmt_js_whole *whole)
{
    if (whole && --whole->references == 0)
        vmt_js_whole_free(runtime, whole);
}

/* The label of a script function, which lasts as long as the function does; else `otherwise`. */
const char *vmt_js_label_or(JSValueConst function, const char *otherwise);

/* Makes `import "vmtap"` work in `realm`. */
JSModuleDef *vmt_js_add_module(JSContext *realm);

#pragma GCC visibility pop

#endif
