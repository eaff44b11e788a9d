#include "attach/drive/ticker.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/message.h"
#include "format/pace.h"
#include "format/punctual.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

/* Without a sampler the ticks only make engines refresh their counters and read the letter. */
#define RENEWAL UINT64_C(10000000)

enum { MOST_ROUNDS = 100 };

struct vmt_ticker {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t work, done;
    uint64_t interval;
    VMT_ARRAY(struct vmt_lease *) leases;
    uint64_t rounds;
    atomic_bool wanted; /* another thread waits for the lock */
    bool started, quits;
    int error;
};

static void sleep_until(struct vmt_ticker *ticker, uint64_t time)
{
    enum { SECOND = 1000000000, LEAST_REST = 20000 };
    /* Even at the shortest interval, whoever wants the lock must get it. */
    if (ticker->wanted)
        time = vmt_nanoseconds(CLOCK_MONOTONIC) + LEAST_REST;
    pthread_cond_timedwait(&ticker->work, &ticker->lock,
                           &(struct timespec){(time_t)(time / SECOND), (long)(time % SECOND)});
}

static void keep_ticking(struct vmt_ticker *ticker)
{
    struct vmt_pace pace;
    vmt_pace_start(&pace, vmt_nanoseconds(CLOCK_MONOTONIC),
                   ticker->interval ? ticker->interval : RENEWAL);
    while (!ticker->quits) {
        uint64_t now = vmt_nanoseconds(CLOCK_MONOTONIC);
        bool due = now >= pace.due;
        bool late = due && vmt_pace_late_gap(&pace, now);
        if (due)
            vmt_pace_tick(&pace, now);
        for (size_t at = 0; at < ticker->leases.count; at++)
            vmt_lease_renew(ticker->leases.at[at], due, late);
        ticker->rounds++;
        pthread_cond_broadcast(&ticker->done);
        if (ticker->leases.count)
            sleep_until(ticker, pace.due < now + RENEWAL ? pace.due : now + RENEWAL);
        else
            pthread_cond_wait(&ticker->work, &ticker->lock);
    }
}

static void *run(void *argument)
{
    struct vmt_ticker *ticker = argument;
    vmt_be_punctual();
    pthread_mutex_lock(&ticker->lock);
    ticker->error = -vmt_leases_begin();
    ticker->started = true;
    pthread_cond_broadcast(&ticker->done);
    if (!ticker->error) {
        keep_ticking(ticker);
        vmt_leases_end();
    }
    pthread_mutex_unlock(&ticker->lock);
    return NULL;
}

static void lock(struct vmt_ticker *ticker)
{
    ticker->wanted = true;
    pthread_mutex_lock(&ticker->lock);
}

static void unlock(struct vmt_ticker *ticker)
{
    ticker->wanted = false;
    pthread_mutex_unlock(&ticker->lock);
}

struct vmt_ticker *vmt_ticker_new(uint64_t interval)
{
    struct vmt_ticker *ticker = vmt_allocate(1, sizeof *ticker);
    pthread_condattr_t monotonic;
    sigset_t all, before;
    ticker->interval = interval;
    pthread_mutex_init(&ticker->lock, NULL);
    pthread_condattr_init(&monotonic);
#ifdef VMT_LINUX
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
#endif
    pthread_cond_init(&ticker->work, &monotonic);
    pthread_cond_init(&ticker->done, NULL);
    pthread_condattr_destroy(&monotonic);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&ticker->thread, NULL, run, ticker);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!error) {
        lock(ticker);
        while (!ticker->started)
            pthread_cond_wait(&ticker->done, &ticker->lock);
        error = ticker->error;
        unlock(ticker);
        if (!error)
            return ticker;
        pthread_join(ticker->thread, NULL);
    }
    free(ticker);
    vmt_error("cannot start a timer: %s", strerror(error));
    return NULL;
}

void vmt_ticker_free(struct vmt_ticker *ticker)
{
    if (!ticker)
        return;
    lock(ticker);
    ticker->quits = true;
    pthread_cond_signal(&ticker->work);
    unlock(ticker);
    pthread_join(ticker->thread, NULL);
    free(ticker->leases.at);
    free(ticker);
}

/* A write can fail, as after a stop. One that keeps failing shows memory that is gone. */
static void await(struct vmt_ticker *ticker, struct vmt_lease *lease)
{
    uint64_t last = ticker->rounds + MOST_ROUNDS;
    pthread_cond_signal(&ticker->work);
    while (lease->state == VMT_LEASE_RUNS &&
           (!lease->since || lease->letter.wish != lease->wish || lease->wish == VMT_WISH_LEAVE)) {
        if (ticker->rounds >= last)
            lease->state = VMT_LEASE_GONE;
        else
            pthread_cond_wait(&ticker->done, &ticker->lock);
    }
}

void vmt_ticker_add(struct vmt_ticker *ticker, struct vmt_lease *lease)
{
    lock(ticker);
    *VMT_APPEND(ticker->leases) = lease;
    await(ticker, lease);
    unlock(ticker);
}

void vmt_ticker_wish(struct vmt_ticker *ticker, struct vmt_lease *lease, enum vmt_wish wish)
{
    lock(ticker);
    lease->wish = wish;
    await(ticker, lease);
    for (size_t at = 0; wish == VMT_WISH_LEAVE && at < ticker->leases.count; at++)
        if (ticker->leases.at[at] == lease)
            ticker->leases.at[at] = ticker->leases.at[--ticker->leases.count];
    unlock(ticker);
}
