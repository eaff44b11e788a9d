/*
 * What the BPF programs and their loader share. The sizes in an event can be trusted; its numbers
 * and texts come from the target, and cannot.
 */
#ifndef VMT_ATTACH_BPF_EVENTS_H
#define VMT_ATTACH_BPF_EVENTS_H

#ifdef __bpf__
#include <linux/types.h>
typedef __u8 uint8_t;
typedef __u16 uint16_t;
typedef __u32 uint32_t;
typedef __u64 uint64_t;
#else
#include <stdint.h>
#endif

enum {
    VMT_EVENT_FRAMES = 1024,
    VMT_EVENT_TEXT = 4097,
    VMT_EVENT_LABEL = 200,
    VMT_EVENT_PLACE = 216,
    VMT_EVENT_ARGUMENTS = 5,
};

enum vmt_event_type {
    /* Probes, with their own arguments. A label's argument is its key. */
    VMT_EVENT_ENTRY,
    VMT_EVENT_RETURN,
    VMT_EVENT_UNWIND,
    VMT_EVENT_SWITCH,
    VMT_EVENT_THREAD_FREE,
    VMT_EVENT_FRAME,
    VMT_EVENT_CONTEXT_NEW,
    VMT_EVENT_CONTEXT_FREE,
    VMT_EVENT_EXECUTE_BEGIN,
    VMT_EVENT_EXECUTE_END,
    VMT_EVENT_COMPILE_BEGIN,
    VMT_EVENT_COMPILE_END,
    VMT_EVENT_GC_BEGIN,
    VMT_EVENT_GC_END,
    VMT_EVENT_PHASE_BEGIN,
    VMT_EVENT_PHASE_END,
    VMT_EVENT_ALLOC,
    VMT_EVENT_FREE,
    VMT_EVENT_MOVE,
    VMT_EVENT_TASK_SCHEDULE,
    VMT_EVENT_TASK_CANCEL,
    VMT_EVENT_TASK_BEGIN,
    VMT_EVENT_TASK_JOIN,
    VMT_EVENT_TASK_END,
    VMT_EVENT_MARK,
    VMT_EVENT_COUNTER,
    VMT_EVENT_CODE_LOAD,
    VMT_EVENT_CODE_UNLOAD,
    VMT_EVENT_PUBLISH,
    VMT_EVENT_PYTHON_ENTRY,
    VMT_EVENT_PYTHON_RETURN,
    VMT_EVENT_PYTHON_GC_START,
    VMT_EVENT_PYTHON_GC_DONE,
    /* Key, kind and length, then the text and any place. It comes before the first use of the key.
     */
    VMT_EVENT_LABEL_TEXT,
    /* Context and thread, or zeros outside every execution, then the published stack. */
    VMT_EVENT_SAMPLE,
    VMT_EVENT_OFF_CPU,
    /* No arguments. */
    VMT_EVENT_ON_CPU,
    VMT_EVENT_THREAD_EXIT,
    VMT_EVENT_EXEC,
};

/* A probe's cookie is its event type and these. */
enum {
    VMT_COOKIE_TYPE = 0xff,
    VMT_COOKIE_TEXT = 0x100, /* shifted left by the number of each argument that is a string */
    VMT_COOKIE_LABEL = 0x2000,
    VMT_COOKIE_STACK = 0x4000,
};

enum { VMT_EVENT_INCOMPLETE = 1, VMT_EVENT_CUT = 2 };

/* After it come `depth` keys of labels, outermost first, then up to two NUL-terminated texts. */
struct vmt_event {
    uint8_t type;
    uint8_t flags;
    uint16_t depth;
    uint32_t os_thread;
    uint64_t time;
    uint64_t lost; /* how many events were lost before this one */
    uint64_t argument[VMT_EVENT_ARGUMENTS];
};

/* The loader writes this. */
struct vmt_settings {
    uint64_t armed; /* 0 while sites are being attached or detached */
    uint64_t epoch; /* a label is sent once in each */
    uint64_t alloc_bytes;
    uint64_t shed; /* a bit for each type of event that is being detached */
};

/* The programs write this. */
struct vmt_tallies {
    uint64_t lost_events, lost_samples;
    uint64_t process; /* the target's id in the first PID namespace, once a probe has fired */
};

/* The layout of <vmtap/stack.h>, which BPF cannot include. tracer.c holds the two together. */
struct vmt_published {
    uint16_t version, entry_size;
    uint32_t capacity, sequence, depth, flags, base;
    uint64_t context, thread;
};

enum { VMT_PUBLISHED_VERSION = 1, VMT_PUBLISHED_WORDS = 3, VMT_PUBLISHED_INCOMPLETE = 1 };

#endif
