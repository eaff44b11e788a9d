#include "format/lock.h"

#include <time.h>

/* Volatile, so that a signal handler sees it change around the mutex's calls. */
static _Thread_local volatile unsigned held;

unsigned vmt_ranks_held(void)
{
    return held;
}

void vmt_rank_enter(enum vmt_rank rank)
{
    VMT_ASSERT(held < (unsigned)rank);
    held |= rank;
}

void vmt_rank_leave(enum vmt_rank rank)
{
    VMT_ASSERT(held & rank);
    held &= ~(unsigned)rank;
}

void vmt_lock(struct vmt_lock *lock)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    vmt_rank_enter(lock->rank);
    pthread_mutex_lock(&lock->mutex);
    lock->cancel_state = cancel_state;
}

bool vmt_lock_within(struct vmt_lock *lock, unsigned milliseconds)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    vmt_rank_enter(lock->rank);
    for (unsigned waited = 0; waited <= milliseconds; waited++) {
        if (pthread_mutex_trylock(&lock->mutex) == 0) {
            lock->cancel_state = cancel_state;
            return true;
        }
        if (waited < milliseconds)
            vmt_nap(1000000);
    }
    vmt_rank_leave(lock->rank);
    pthread_setcancelstate(cancel_state, &cancel_state);
    return false;
}

void vmt_unlock(struct vmt_lock *lock)
{
    int cancel_state = lock->cancel_state;
    pthread_mutex_unlock(&lock->mutex);
    vmt_rank_leave(lock->rank);
    pthread_setcancelstate(cancel_state, &cancel_state);
}

void vmt_nap(uint64_t nanoseconds)
{
    int cancel_state;
    struct timespec time = {(time_t)(nanoseconds / 1000000000), (long)(nanoseconds % 1000000000)};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    nanosleep(&time, NULL);
    pthread_setcancelstate(cancel_state, &cancel_state);
}
