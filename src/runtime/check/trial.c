#include "runtime/check/trial.h"

#include "runtime/check/guard.h"

#include <pthread.h>

enum { PLAIN_READS = 1 << 22 };

static struct {
    struct vmt_trial *trial;
    struct vmt_walker walkers[2]; /* local and remote */
    /* The library's own remote read, at a system call each. It is used after a plain one faults. */
    int (*read)(struct vmtap_walk *walk, void *to, const void *from, size_t size);
    bool careful;
    struct vmt_peek peek;
} bench;

static int count_read(struct vmtap_walk *walk, void *to, const void *from, size_t size)
{
    if (++bench.trial->reads == bench.trial->failing_read)
        return 0;
    /* The library's read has a budget too, which ends a walk that circles. */
    if (bench.careful || bench.trial->reads > PLAIN_READS)
        return bench.read(walk, to, from, size);
    vmt_guarded_copy(to, from, size);
    return 1;
}

static int walk_counted(struct vmtap_context *context, struct vmtap_walk *walk)
{
    bench.read = walk->read_;
    walk->read_ = count_read;
    return bench.trial->engine->walk(context, walk);
}

static void walk_once(void *argument)
{
    struct vmt_trial *trial = argument;
    struct vmt_walker *walker = &bench.walkers[trial->remote];
    struct vmt_walk_request request = {.thread = trial->thread,
                                       .limit = trial->limit,
                                       .entering = VMTAP_NO_FRAME,
                                       .remote = trial->remote ? &bench.peek : NULL};
    walker->context = trial->engine->context;
    walker->walk = walk_counted;
    trial->reads = 0;
    trial->succeeded = false;
    trial->succeeded = vmt_walk(walker, &request, &trial->walked);
}

static void *walk_guarded(void *argument)
{
    struct vmt_trial *trial = bench.trial = argument;
    bench.careful = false;
    trial->crash = vmt_guarded(walk_once, trial);
    if (trial->remote && trial->crash > 0) {
        bench.careful = true;
        bench.peek = (struct vmt_peek){0};
        trial->crash = vmt_guarded(walk_once, trial);
        vmt_peek_release(&bench.peek);
    }
    return NULL;
}

static bool walk_elsewhere(struct vmt_trial *trial)
{
    pthread_t thread;
    sigset_t blocked;
    sigset_t before;
    int cancel_state;
    sigfillset(&blocked);
    vmt_guard_unblock(&blocked);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    bool started = pthread_create(&thread, NULL, walk_guarded, trial) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started)
        pthread_join(thread, NULL);
    pthread_setcancelstate(cancel_state, &cancel_state);
    return started;
}

void vmt_trial_run(struct vmt_trial *trial)
{
    if (!trial->elsewhere || !walk_elsewhere(trial))
        walk_guarded(trial);
}
