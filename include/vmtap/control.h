/*
 * Starting and stopping the recorder from code.
 *
 * A process has one recording at a time. Any OS thread may make these calls, but no signal handler
 * and no walker. Each returns 0 or a negative errno: -ENOTSUP in a build that links no library.
 */
#ifndef VMTAP_CONTROL_H
#define VMTAP_CONTROL_H

#include <vmtap/base.h>

#include <errno.h>

VMTAP_BEGIN_C_

/* Bits of vmtap_options.flags. */
#define VMTAP_TRACE 1U     /* every call and return, in place of samples */
#define VMTAP_CHECK 2U     /* `vmtap check`; it acts only from the environment */
#define VMTAP_NATIVE 4U    /* the signal sampler, with native frames */
#define VMTAP_LINES 8U     /* the signal sampler, with source lines */
#define VMTAP_PERF_MAP 16U /* also name generated code in /tmp/perf-PID.map */
#define VMTAP_COARSE 32U   /* a trace that reads no clock, and has its time from samples */

/* Set `size` to sizeof (struct vmtap_options). A member that is 0 takes its default. */
struct vmtap_options {
    size_t size;
    const char *path; /* vmtap.rec */
    uint64_t flags;
    uint64_t interval_ns;  /* between samples: 1 ms, and at least 1 us */
    uint64_t alloc_bytes;  /* mean bytes between recorded allocations; 1 records all, 0 none */
    uint64_t buffer_bytes; /* the bound on buffered records: 64 MiB, and at least 64 KiB */
    uint64_t last_ns;      /* a flight recorder that keeps this much time */
    uint64_t last_bytes;   /* a flight recorder that keeps this much data */
    uint64_t duration_ns;  /* stop after this long */
    uint64_t rotate_ns;    /* begin a new file this often; at least 100 ms */
    uint64_t keep_files;   /* of those that are finished, keep so many */
    uint64_t keep_bytes;   /* or so much */
};

/*
 * Receives what the library cannot return, such as a bad VMTAP_ variable or a full disk. It runs on
 * one of the host's threads, and may call vmtap.
 */
typedef void vmtap_logger(const char *message);

#if VMTAP_LINKED

/*
 * Sets one option from text, by its name in vmtap-record(1): "interval" and "10us". "path" keeps
 * the pointer. -ENOENT: there is no such option. -EINVAL: the text is not a value for it.
 */
VMTAP_API_ int vmtap_options_set(struct vmtap_options *options, const char *name, const char *text);
/* Replaces the file at `path`. `options` may be NULL. -EALREADY while a recording runs. */
VMTAP_API_ int vmtap_start(const struct vmtap_options *options);
/* Finishes the file, and returns the first error met in writing it. -ESRCH: nothing runs. */
VMTAP_API_ int vmtap_stop(void);
VMTAP_API_ int vmtap_pause(void);
VMTAP_API_ int vmtap_resume(void);
/*
 * Writes out what is buffered, and goes on recording. A flight recorder replaces `path`, or its own
 * file if that is NULL. Any other recording goes to its own file and takes only NULL.
 */
VMTAP_API_ int vmtap_dump(const char *path);
VMTAP_API_ void vmtap_set_logger(vmtap_logger *logger);
/*
 * For an engine that reaches no site while detached: takes up what `vmtap record -p` has asked for,
 * and ends it afterwards. Call it about ten times a second, from any OS thread.
 */
VMTAP_API_ void vmtap_attend(void);

#else

VMTAP_INLINE_ int vmtap_options_set(struct vmtap_options *options, const char *name,
                                    const char *text)
{
    (void)options, (void)name, (void)text;
    return -ENOTSUP;
}

VMTAP_INLINE_ int vmtap_start(const struct vmtap_options *options)
{
    (void)options;
    return -ENOTSUP;
}

VMTAP_INLINE_ int vmtap_stop(void)
{
    return -ENOTSUP;
}

VMTAP_INLINE_ int vmtap_pause(void)
{
    return -ENOTSUP;
}

VMTAP_INLINE_ int vmtap_resume(void)
{
    return -ENOTSUP;
}

VMTAP_INLINE_ int vmtap_dump(const char *path)
{
    (void)path;
    return -ENOTSUP;
}

VMTAP_INLINE_ void vmtap_set_logger(vmtap_logger *logger)
{
    (void)logger;
}

VMTAP_INLINE_ void vmtap_attend(void)
{
}

#endif

VMTAP_END_C_

#endif
