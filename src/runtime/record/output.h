/*
 * The writer thread, which does all the I/O of a recording.
 *
 * It blocks every signal, so no write raises one in the host. Whoever waits for it gives up once it
 * has written nothing for 1.5 s. The calls return 0 or a negative errno.
 */
#ifndef VMT_RUNTIME_RECORD_OUTPUT_H
#define VMT_RUNTIME_RECORD_OUTPUT_H

#include "format/write.h"
#include "format/writer.h"
#include "runtime/os/bell.h"
#include "runtime/os/clock.h"
#include "runtime/os/file.h"
#include "runtime/os/thread.h"

#define VMT_IDLE_FLUSH_PERIOD (250 * VMT_MILLISECOND)

/* For the status records. Each has one writer at a time. */
struct vmt_totals {
    _Atomic uint64_t ticks, paused_total;
    _Atomic uint64_t timer_cpu, writer_cpu; /* the first includes the second */
    _Atomic uint64_t paused_since;          /* or 0 */
};

struct vmt_request {
    atomic_bool pending;
    int result;
    char path[PATH_MAX]; /* empty for the recording's own file */
};

struct vmt_output {
    struct vmt_writer writer;
    struct vmt_totals totals;
    struct vmt_clock clock;
    struct vmt_record process;
    struct vmt_out_file file;
    bool beside;
    struct vmt_own_thread thread;
    struct vmt_write_watch watch;
    struct vmt_bell work, done;
    struct vmt_request opening, dump, crash;
    atomic_bool finishing, abandoned, runs;
    atomic_bool idle;
    _Atomic int error; /* of the recording's own file */
};

/*
 * Creates the file, as vmt_file_open() does, and writes its head. `writer`, `clock` and `process`
 * are set. Whatever it returns, vmt_output_close() must follow.
 */
int vmt_output_open(struct vmt_output *output, const char *path, bool beside);

/* Routine, from the timer thread: it never waits for I/O. While `idle`, flushes are seldom. */
void vmt_output_step(struct vmt_output *output, bool idle);

/* As vmtap_dump(); for one thread at a time. */
int vmt_output_dump(struct vmt_output *output, const char *path);
/* Writes a flight recorder's file. For one thread at a time, in a signal handler. */
void vmt_output_dump_crash(struct vmt_output *output);

/* Has the thread write what is left and end, but does not wait for that. */
void vmt_output_finish(struct vmt_output *output);
/* Waits for that, and returns whether it has happened. */
bool vmt_output_await_end(struct vmt_output *output);
/*
 * Finishes, waits, and returns the first error in writing. If `runs` is still set then, the thread
 * is stuck in the kernel, and neither `output` nor what it refers to may ever be freed.
 */
int vmt_output_close(struct vmt_output *output);

/* The process is ending: from now on, all waiting together takes at most 1.5 s. */
void vmt_output_hurry(void);

#endif
