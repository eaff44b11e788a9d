/*
 * The frame walker: an engine's callback that lists its live frames.
 *
 * The library calls it from inside a facade call, to learn the stack as it was before that event.
 * It also calls it from its timer thread when the engine has reached no site for 50 ms. The engine
 * is running then, so the walker must read all of its memory through vmtap_walk_read().
 *
 * Compiled again with -DVMTAP_PLUGIN -shared -fPIC, the same file is the plug-in through which
 * `vmtap stack` reads another process or a core file. Every walk is remote there, and the context's
 * address is the other process's. See vmtap-stack(1).
 */
#ifndef VMTAP_WALK_H
#define VMTAP_WALK_H

#include <vmtap/base.h>

#include <string.h>

/* 1 in a plug-in. Code under `if (VMTAP_IN_PLUGIN)` costs the engine nothing. */
#ifdef VMTAP_PLUGIN
#define VMTAP_IN_PLUGIN 1
#else
#define VMTAP_IN_PLUGIN 0
#endif

struct vmtap_context;

struct vmtap_frame {
    const char *label;
    uint64_t thread;
    uint64_t frame;
};

struct vmtap_walk {
    /* 0: list the running thread, then each of its resumers. Otherwise list this thread alone. */
    uint64_t thread;
    /* The walker is not on the engine's OS thread. */
    int remote;

    struct vmtap_frame *next_;
    struct vmtap_frame *end_;
    int (*grow_)(struct vmtap_walk *walk);
    int (*read_)(struct vmtap_walk *walk, void *to, const void *from, size_t size);
};

/* Lists one frame, innermost first. Returns 0 when the walker should stop. */
VMTAP_INLINE_ int vmtap_walk_add(struct vmtap_walk *walk, uint64_t thread, uint64_t frame,
                                 const char *label)
{
    struct vmtap_frame *next;
    if (VMTAP_UNLIKELY_(walk->next_ == walk->end_) && !walk->grow_(walk))
        return 0;
    next = walk->next_++;
    next->label = label;
    next->thread = thread;
    next->frame = frame;
    return 1;
}

/* memcpy() that returns 0, and does not fault, if a remote walk meets memory that is gone. */
VMTAP_INLINE_ int vmtap_walk_read(struct vmtap_walk *walk, void *to, const void *from, size_t size)
{
    if (VMTAP_IN_PLUGIN || VMTAP_UNLIKELY_(walk->remote))
        return walk->read_(walk, to, from, size);
    memcpy(to, from, size);
    return 1;
}

/* Where a frame stands. The texts are the walker's own copies, and need not outlive the call. */
struct vmtap_place {
    /* For a frame without a label: what vmtap_label_new_at() would take. */
    const char *name;
    const char *path;
    uint32_t first_line;
    uint32_t line; /* 0: unknown */
    /* The engine does not store its position at every step, so the frame may have left `line`. */
    int stale;
};

struct vmtap_plugin_walk_ {
    struct vmtap_walk walk;
    int (*add)(struct vmtap_walk *walk, uint64_t thread, uint64_t frame, const char *label,
               const struct vmtap_place *place);
    int (*add_thread)(struct vmtap_walk *walk, uint64_t thread, uint64_t os_thread);
};

/* vmtap_walk_add() with a place, which only a plug-in uses. Only there may `label` be NULL. */
VMTAP_INLINE_ int vmtap_walk_add_at(struct vmtap_walk *walk, uint64_t thread, uint64_t frame,
                                    const char *label, const struct vmtap_place *place)
{
    if (VMTAP_IN_PLUGIN)
        return ((struct vmtap_plugin_walk_ *)walk)->add(walk, thread, frame, label, place);
    return vmtap_walk_add(walk, thread, frame, label);
}

/* For `threads`, below. `os_thread` may be 0. Returns 0 when it should stop. */
VMTAP_INLINE_ int vmtap_walk_add_thread(struct vmtap_walk *walk, uint64_t thread,
                                        uint64_t os_thread)
{
    return VMTAP_IN_PLUGIN &&
           ((struct vmtap_plugin_walk_ *)walk)->add_thread(walk, thread, os_thread);
}

#define VMTAP_WALKER_VERSION 1

/* What `vmtap_engine.walker` points to, and what the plug-in exports. The two must be alike. */
struct vmtap_walker {
    uint64_t version; /* VMTAP_WALKER_VERSION */
    char name[32];    /* of letters, digits and `._-`; the plug-in is NAME.so */
    uint64_t layout;  /* VMTAP_LAYOUT() of each size and offset that the walker relies on */
    /* Only the plug-in's functions are called. This one is as `vmtap_engine.walk`. */
    int (*walk)(struct vmtap_context *context, struct vmtap_walk *walk);
    /*
     * NULL, unless stacks run that no context stands for. It lists them, and returns 0 or -1. Each
     * is then walked with its id in `walk->thread`, and only once if several contexts list it.
     */
    int (*threads)(struct vmtap_context *context, struct vmtap_walk *walk);
};

/* After the walker's definition, with a semicolon. */
#ifdef VMTAP_PLUGIN
#define VMTAP_EXPORT_WALKER(walker)                                                                \
    VMTAP_BEGIN_C_                                                                                 \
    extern VMTAP_API_ const struct vmtap_walker *const vmtap_plugin_walker;                        \
    VMTAP_END_C_                                                                                   \
    const struct vmtap_walker *const vmtap_plugin_walker = &(walker)
#else
#define VMTAP_EXPORT_WALKER(walker) struct vmtap_walker
#endif

/* A constant hash of 1 to 12 numbers; with more it does not compile. One may be another hash. */
#define VMTAP_LAYOUT(...) VMTAP_LAYOUT_(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)
#define VMTAP_LAYOUT_(a, b, c, d, e, f, g, h, i, j, k, l, rest, ...)                               \
    (VMTAP_MIX_(VMTAP_MIX_(VMTAP_MIX_(VMTAP_MIX_(1, a, b, c), d, e, f), g, h, i), j, k, l) +       \
     0 * sizeof(char[(rest) == 0 ? 1 : -1]))
#define VMTAP_MIX_(hash, a, b, c)                                                                  \
    ((((hash)*UINT64_C(0x9e3779b97f4a7c15) + (uint64_t)(a)) * UINT64_C(0xbf58476d1ce4e5b9) +       \
      (uint64_t)(b)) *                                                                             \
         UINT64_C(0x94d049bb133111eb) +                                                            \
     (uint64_t)(c))

#endif
