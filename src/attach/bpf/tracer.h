/*
 * Loads the BPF programs, attaches them to a process, and hands over their events.
 *
 * Nothing is pinned: the kernel removes every breakpoint and lowers every semaphore when this
 * process ends, however it ends.
 */
#ifndef VMT_ATTACH_BPF_TRACER_H
#define VMT_ATTACH_BPF_TRACER_H

#include "attach/bpf/events.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct vmt_tracer_options {
    pid_t pid;
    bool trace;           /* every call, in place of samples */
    bool only_samples;    /* and counters: no probe that traps more often than a timer */
    uint64_t interval;    /* between samples */
    uint64_t alloc_bytes; /* as in struct vmtap_options */
    uint64_t buffer_bytes;
};

/* An event with its tail. `text[n]` is "" if the event has no such text. */
struct vmt_received {
    const struct vmt_event *event;
    const uint64_t *keys;
    const char *text[2];
};

typedef void vmt_receiver(void *data, const struct vmt_received *received);

struct vmt_tracer;

/* NULL: no memory. */
struct vmt_tracer *vmt_tracer_new(void);
/* Detaches, which takes the kernel a while. */
void vmt_tracer_free(struct vmt_tracer *tracer);

/* After a call that returned false: what failed, and the way out. */
const char *vmt_tracer_message(const struct vmt_tracer *tracer);

/* Finds the probes and loads the programs. It sets `trace` for CPython, which has no other mode. */
bool vmt_tracer_open(struct vmt_tracer *tracer, struct vmt_tracer_options *options);
/* Attaches every site. Events begin at `*start`. */
bool vmt_tracer_start(struct vmt_tracer *tracer, uint64_t *start);
/* No event follows. Those before it are still to be read. */
void vmt_tracer_stop(struct vmt_tracer *tracer);

/* Hands over a batch of events. Returns whether more are waiting. */
bool vmt_tracer_read(struct vmt_tracer *tracer, vmt_receiver *receiver, void *data);
/* Detaches the probes whose event types have their bits in `types`. */
void vmt_tracer_shed(struct vmt_tracer *tracer, uint64_t types);
/* From now on, each label is sent again before its key is used. */
void vmt_tracer_resend_labels(struct vmt_tracer *tracer);

bool vmt_tracer_target_exited(const struct vmt_tracer *tracer);
struct vmt_tallies vmt_tracer_tallies(const struct vmt_tracer *tracer);

/* The clock of the events, once there is a tracer. */
uint64_t vmt_tracer_now(void);

#endif
