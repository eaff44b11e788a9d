/*
 * The glue's own state. A context is a global_State and a thread a lua_State; a frame's id is its
 * place in the thread's stack.
 *
 * LuaJIT has no site at each call, so the stack is walked at safe points (poll.c). Nothing here
 * allocates from LuaJIT's heap, throws, or runs Lua.
 */
#ifndef VMT_LUAJIT_TAP_H
#define VMT_LUAJIT_TAP_H

#include "lj_obj.h"

#include "lj_dispatch.h"
#include "lj_ff.h"
#include "lj_frame.h"

#include <stdbool.h>
#include <time.h>
#include <vmtap.h>

/* A frame that a trace has inlined, and so keeps in no stack. Site 0 stands for an unknown one. */
typedef struct TapSite {
    const char *label;
    uint16_t caller; /* 0 for the trace's first frame */
    uint16_t slot;   /* counted from that frame */
} TapSite;

typedef struct TapTrace {
    char name[80];
    uint16_t count; /* with site 0. The trace begins, and its loop turns, at site `first`. */
    uint16_t first;
    bool stays; /* in that site */
    TapSite sites[];
} TapTrace;

/* The trace that is being recorded: traces.c's. */
typedef struct TapRecorder {
    TapSite *sites;
    uint16_t count, first, current;
    BCReg slot; /* with `proto`, the frame that `current` was found for */
    const GCproto *proto;
    bool stepped_down, moved, polled;
    int status;
    char source[VMTAP_LABEL_MAX + 1];
} TapRecorder;

typedef struct Tap {
    struct vmtap_context context;
    global_State *g;
    bool executing;
    bool at_safe_point;
    bool adapted;      /* something in the VM is changed for a listener's sake */
    time_t left_at;    /* when the last listener was found gone, or 0 */
    int32_t ticked_in; /* the VM's state at the latest tick. The timer's thread writes it. */

    /* heap.c's */
    lua_Alloc allocate; /* the host's, while global_State holds the glue's */
    void *allocator_data;
    uintptr_t moved_from, moved_to; /* a block that is being resized, perhaps a stack */
    const char *reason, *phase;
    struct vmtap_counter *heap;

    /* names.c's */
    const struct vmtap_names *builtins; /* by `ffid`, or by one of the marks below */
    struct vmtap_names names;           /* by address, or by TAP_FOREIGN() */

    TapRecorder recorder;
} Tap;

#define tap_of(L) (G(L)->tap.state)
#define TAP_FOREIGN(type) (UINT64_C(1) << 62 | (type))

/* Frames that stand for no function. */
enum { TAP_IN_TRACE = 256, TAP_IN_RECORDER, TAP_INLINED_UNKNOWN, TAP_IN_REGISTER };

/* poll.c */

LJ_NOAPI void tap_interrupt(struct vmtap_context *context);
/* Changes the VM to suit whoever listens now. Safe wherever the engine's thread is. */
LJ_NOAPI void tap_adapt(Tap *tap);

static inline bool tap_must_adapt(const Tap *tap)
{
    return tap->adapted || tap->g->tap.polls || vmtap_frames_wanted(&tap->context) ||
           vmtap_objects_wanted(&tap->context);
}

/* heap.c */

LJ_NOAPI void tap_watch_allocations(Tap *tap, bool watch);
LJ_NOAPI void tap_refresh(struct vmtap_context *context);

/* names.c */

enum { TAP_SOURCE_BYTES = 60 };

LJ_NOAPI const struct vmtap_names *tap_builtins(void);
/* A chunk's path or name, in `buffer` unless the chunk's name holds it. */
LJ_NOAPI const char *tap_source(const char *chunkname, char buffer[TAP_SOURCE_BYTES]);
/* The same as a label shows it. */
LJ_NOAPI const char *tap_file(const char *chunkname, char buffer[TAP_SOURCE_BYTES]);

/* walk.c */

LJ_NOAPI int tap_walk(struct vmtap_context *context, struct vmtap_walk *walk);
LJ_NOAPI const struct vmtap_walker tap_walker;
/* For the engine's own thread. `frame` is as in lj_frame.h. */
LJ_NOAPI const char *tap_frame_label(const Tap *tap, cTValue *frame);
/* The line of an instruction; 0 if it is not one of `proto`, or its lines were stripped. */
LJ_NOAPI uint32_t tap_line(const GCproto *proto, const BCIns *instruction);

#endif
