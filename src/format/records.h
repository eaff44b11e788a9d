/*
 * The records of a recording, as vmtap-recording(5) defines them.
 *
 * A file is a header and chunks. A chunk is a piece of a block; a block is a run of one stream's
 * records that needs nothing outside itself. Stream 0 describes the process, and each context has
 * a stream of its own. A stream is in order; different streams are not in order with each other.
 */
#ifndef VMT_FORMAT_RECORDS_H
#define VMT_FORMAT_RECORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define VMT_MAGIC "\x89VMTAP\r\n"

enum {
    VMT_VERSION = 1,
    VMT_MAGIC_SIZE = 8,
    VMT_FILE_HEADER_SIZE = 16,
    VMT_CHUNK_HEADER_SIZE = 20,
    VMT_MAX_CHUNK = 4 << 20,
    VMT_MAX_TEXT = 4096,
    VMT_MAX_DEPTH = 4096,
    VMT_MAX_LABELS = 65535, /* in one block */
    VMT_MAX_FIELDS = 12,
    /* The two low bits of a record's first byte. */
    VMT_FORM_GENERAL = 0,
    VMT_FORM_CALL = 1,
    VMT_FORM_RETURN = 2,
    VMT_SHORT_TIME = 1 << 14, /* the short forms hold a time step below this */
};

/* What a label names. The same text with another kind is another label. */
enum vmt_kind {
    VMT_KIND_FUNCTION, /* a script's function, or a host's frame */
    VMT_KIND_GAP,      /* [unknown], [cut], [not sampled] */
    VMT_KIND_GC,       /* [gc], [gc: PHASE] */
    VMT_KIND_COMPILE,  /* [compile] */
    VMT_KIND_NATIVE,
    VMT_KIND_TEXT, /* no frame: the name of a task, a mark, a counter ... */
};

/* Bits of process.mode. */
enum vmt_mode {
    VMT_MODE_TICK = 1,    /* samples from the tick sampler */
    VMT_MODE_SIGNAL = 2,  /* samples from the signal sampler */
    VMT_MODE_KERNEL = 4,  /* recorded from outside, by BPF */
    VMT_MODE_TRACE = 8,   /* no samples: time lies between the records of a running context */
    VMT_MODE_CHECK = 16,  /* the VMT_PROBE_ records, and no stacks; only 0.1.0 wrote them */
    VMT_MODE_FLIGHT = 32, /* older data was discarded on purpose */
    VMT_MODE_NATIVE = 64, /* each sample follows a VMT_NATIVE record */
    VMT_MODE_WOVEN = 128, /* those records were turned into native frames */
    VMT_MODE_LINES = 256, /* a VMT_LINES record follows each sample */
    /* With VMT_MODE_TICK: also every call and return, which take no time of their own. */
    VMT_MODE_COARSE = 512,
    VMT_MODES_WITH_CALLS = VMT_MODE_TRACE | VMT_MODE_COARSE,
};

/* "Stack" marks the records that belong to the stream's stack as it then stands. */
enum vmt_type {
    VMT_LABEL = 1, /* consumed by the reader */
    VMT_PROCESS,
    VMT_STATUS,
    VMT_CONTEXT, /* opens each block of a context's stream */
    VMT_CONTEXT_FREE,
    VMT_RUN,
    VMT_THREAD,
    VMT_STACK,
    VMT_SAMPLE, /* stack */
    VMT_EXECUTE_BEGIN,
    VMT_EXECUTE_END,
    VMT_GC_BEGIN, /* stack */
    VMT_GC_END,
    VMT_PHASE_BEGIN,
    VMT_PHASE_END,
    VMT_COMPILE_BEGIN,
    VMT_COMPILE_END,
    VMT_ALLOC, /* stack */
    VMT_FREE,
    VMT_MOVE,
    VMT_TASK_SCHEDULE, /* stack */
    VMT_TASK_CANCEL,
    VMT_TASK_BEGIN,
    VMT_TASK_END,
    VMT_MARK, /* stack */
    VMT_COUNTER,
    VMT_CODE_LOAD,
    VMT_CODE_UNLOAD,
    VMT_PROBE_ENTRY,
    VMT_PROBE_RETURN,
    VMT_PROBE_UNWIND,
    VMT_PROBE_SWITCH,
    VMT_PROBE_THREAD_FREE,
    VMT_PROBE_FRAME,
    VMT_NATIVE, /* stack */
    VMT_MODULE,
    VMT_LINES, /* stack */
    VMT_SOURCE,
    VMT_NOTE,
    VMT_TASK_JOIN,
    VMT_TYPE_LIMIT = 64,
    /* The short forms, which push or pop one frame in a trace. */
    VMT_CALL,
    VMT_RETURN,
};

/* A writer sets `text`. A reader gets `label`, for vmt_reader_label(); 0 is the empty string. */
union vmt_name {
    const char *text;
    uint32_t label;
    uint64_t width;
};

/* Every member is 64 bits wide, so that one loop can encode them all by vmt_signature(). */
union vmt_fields {
    union {
        uint64_t number;
        union vmt_name name;
    } at[VMT_MAX_FIELDS];
    struct {
        uint64_t pid, parent_pid;
        uint64_t unix_time; /* of the record's own time, which is the start of the recording */
        uint64_t mode;
        uint64_t interval, alloc_bytes; /* as asked for; 0 if not recorded */
        uint64_t from;                  /* a flight recorder's window: ignore what is earlier */
        union vmt_name clock, command, host;
    } process;
    /* Totals so far. Every stream was written up to the record's time. */
    struct {
        uint64_t final; /* the recording was finished, not cut */
        uint64_t ticks, timer_cpu, active;
        uint64_t dropped_events, dropped_samples, cut_stacks, discarded_bytes;
    } status;
    struct {
        uint64_t id;
        union vmt_name name;
        uint64_t gap; /* records were lost before this block: forget the stack and what is open */
        uint64_t running, os_thread, thread;
    } context;
    /* Whether time counts: the context is innermost on an OS thread and not paused. */
    struct {
        uint64_t running, os_thread;
    } run;
    struct {
        uint64_t id;
    } thread;
    /* Drop all but `keep` frames, then push the record's labels. It counts no calls. */
    struct {
        uint64_t keep;
    } stack;
    struct {
        union vmt_name function;
    } call;
    /* Covers the `weight` nanoseconds up to its time; `wait` of them were spent off the CPU. */
    struct {
        uint64_t weight, wait;
    } sample;
    struct {
        union vmt_name name;
    } execute;
    struct {
        uint64_t zone;
        union vmt_name reason;
        uint64_t heap_bytes;
    } gc;
    /* `stream` is the context's, or 0 for the stream that holds the record. */
    struct {
        uint64_t zone;
        union vmt_name name;
        uint64_t background, stream;
    } phase;
    struct {
        union vmt_name source;
        int64_t status;
    } compile;
    /* `weight` is the bytes that this one stands for. A free has only the address. */
    struct {
        uint64_t address, bytes;
        union vmt_name kind;
        uint64_t weight;
    } object;
    struct {
        uint64_t from, to;
    } move;
    struct {
        uint64_t id;
        union vmt_name name;
    } task;
    /* The innermost task is a turn of the whole that `first` began; `next` goes on, or is 0. */
    struct {
        uint64_t first, next;
    } join;
    /* Its text is the record's tail. */
    struct {
        union vmt_name name;
    } mark;
    struct {
        union vmt_name name;
        int64_t value;
        uint64_t stream; /* as in a phase */
    } counter;
    struct {
        uint64_t address, bytes;
        union vmt_name name;
    } code;
    struct {
        uint64_t thread, frame, parent;
        union vmt_name function;
    } probe;
    struct {
        uint64_t thread, previous, reason;
    } probe_switch;
    /* Its tail is in snapshot.h. `dispatch` is set in the first of each block. */
    struct {
        uint64_t machine, serial, address, size;
        union vmt_name dispatch;
    } native;
    /*
     * A file lies at `start` from the time `from` on; none if `end` is 0. The tail is its build id.
     */
    struct {
        uint64_t start, end, bias, from;
        union vmt_name path;
    } module;
    /* VMT_LINES has its sample's fields, then a varint for each frame of VMT_KIND_FUNCTION. */

    /* A writer's `function` is a label with a head, so that its place goes with it. */
    struct {
        union vmt_name function, path;
    } source;
};

/* Times and durations are in nanoseconds, on the monotonic clock of the recording's host. */
struct vmt_record {
    enum vmt_type type;
    uint32_t stream; /* set by the reader */
    uint64_t time;
    union vmt_fields as;
    /* The tail: bytes, or for VMT_STACK labels. Valid until the next record is read. */
    const char *text;
    const uint32_t *labels;
    size_t count;
};

/*
 * A letter for each field of a type: `u` unsigned, `i` signed, `n` a name. A last `T` is a tail of
 * text, `B` of bytes and `L` of labels. NULL for a type that this version does not know.
 */
const char *vmt_signature(unsigned type);

#endif
