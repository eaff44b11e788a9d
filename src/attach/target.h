/* One process that is being recorded into a spool of ours, by either recorder. */
#ifndef VMT_ATTACH_TARGET_H
#define VMT_ATTACH_TARGET_H

#include "format/writer.h"

#include <sys/types.h>

/* The kernel's timer goes no faster, and a tick from outside takes about as long. */
enum { VMT_LEAST_ATTACH_INTERVAL = 10000 };

struct vmt_attach_options {
    const pid_t *pids;
    size_t count;
    bool children;
    bool kernel;       /* record by BPF, even where the process's own recorder could be driven */
    bool only_samples; /* BPF then attaches no probe that traps more often than a timer */
    bool allow_thread; /* a target may start a timer thread even under a seccomp filter */
    struct vmtap_options recording; /* with their defaults */
};

enum vmt_target_state {
    VMT_TARGET_RUNS,
    VMT_TARGET_EXITED,
    VMT_TARGET_REPLACED, /* by exec */
    VMT_TARGET_UNLOADED,
    VMT_TARGET_LAPSED, /* this command was stopped for longer than its lease */
    VMT_TARGET_TAKEN,  /* the process has begun to record itself */
    VMT_TARGET_FAILED,
    VMT_TARGET_OUTGROWN, /* its reader must start afresh */
};

struct vmt_target {
    pid_t pid;
    char command[1024], name[64], host[256];
    struct vmt_writer writer;
    bool live; /* someone watches, so time that no site has answered for cannot wait for the end */
    void *user;
    /* The recorder's. */
    const struct vmt_recorder *recorder;
    void *part;
    struct vmt_record process;
    uint64_t now; /* on the recording's clock; all up to it is in the spool */
    uint64_t ticks;
    bool has_stack, has_events;
    const char *silence; /* why it may have shown no stack */
    bool is_idle;        /* it is known to have run no script, so an empty recording is the truth */
    enum vmt_target_state state; /* the recorder says why it has failed */
};

/* Each `bool` says whether to call again at once, when the spool has been written. */
struct vmt_recorder {
    bool (*read)(struct vmt_target *target);
    /* The end: several targets are first all stopped, and then each is drained and closed. */
    void (*stop)(struct vmt_target *target);
    bool (*drain)(struct vmt_target *target);
    void (*close)(struct vmt_target *target);
};

/* It has no recorder yet. */
struct vmt_target *vmt_target_new(pid_t pid, const struct vmtap_options *options);
void vmt_target_free(struct vmt_target *target);

/* For a recorder: fills in `process`, for a recording that began `ago` before now, at `start`. */
void vmt_target_describe(struct vmt_target *target, uint64_t start, uint64_t ago, uint64_t mode,
                         const char *clock);

struct vmt_record vmt_target_status(const struct vmt_target *target, bool final);

#endif
