/*
 * The watcher: a thread that looks ten times a second for a listener who has come or gone, since
 * without its hooks CPython has no site at which to notice. It takes the GIL only for a change.
 */
#include "tap.h"

#include <pthread.h>
#include <signal.h>
#include <time.h>

enum { PERIOD_NS = 100000000, SECOND_NS = 1000000000, STACK_BYTES = 1 << 20 };

#ifdef __APPLE__
#define CLOCK CLOCK_REALTIME
#else
#define CLOCK CLOCK_MONOTONIC
#endif

/* The lock may be taken with the GIL, and is never held while waiting for that. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed;
static struct {
    enum { ABSENT, RUNNING, ENDING } status;
    bool prepared;
    bool inside; /* it has a thread state, or is making one */
    int forks;   /* under way; a child must not inherit the lock of the thread states */
} watcher;

static void review(void)
{
    watcher.inside = true;
    pthread_mutex_unlock(&lock);
    PyGILState_STATE before = PyGILState_Ensure();
    vmt_py_exclude_self();
    vmt_py_review();
    PyGILState_Release(before);
    pthread_mutex_lock(&lock);
    watcher.inside = false;
    pthread_cond_broadcast(&changed);
}

static void sleep_a_period(void)
{
    struct timespec until;
    clock_gettime(CLOCK, &until);
    until.tv_nsec += PERIOD_NS;
    until.tv_sec += until.tv_nsec / SECOND_NS;
    until.tv_nsec %= SECOND_NS;
    while (watcher.status == RUNNING && pthread_cond_timedwait(&changed, &lock, &until) == 0)
        ;
}

static void *watch(void *unused)
{
    pthread_mutex_lock(&lock);
    for (sleep_a_period(); watcher.status == RUNNING; sleep_a_period()) {
        pthread_mutex_unlock(&lock);
        vmtap_attend();
        pthread_mutex_lock(&lock);
        if (watcher.status == RUNNING && !watcher.forks && vmt_py_needs_review())
            review();
    }
    watcher.status = ABSENT;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    return unused;
}

static void prepare(void)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
#ifndef __APPLE__
    pthread_condattr_setclock(&attributes, CLOCK);
#endif
    pthread_cond_init(&changed, &attributes);
    pthread_condattr_destroy(&attributes);
    watcher.prepared = true;
}

static int create(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    sigset_t all, before;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&thread, &attributes, watch, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    if (error)
        return error;
#ifdef VMT_LINUX
    pthread_setname_np(thread, "vmtap-watch");
#endif
    return pthread_detach(thread);
}

void vmt_py_watcher_start(void)
{
    static bool told;
    pthread_mutex_lock(&lock);
    if (!watcher.prepared)
        prepare();
    int error = watcher.status == ABSENT ? create() : 0;
    if (!error)
        watcher.status = RUNNING;
    pthread_mutex_unlock(&lock);
    if (error && !told)
        fprintf(stderr,
                "vmtap: nobody can attach to this Python, as no thread could be started: %s\n",
                strerror(error));
    told |= error != 0;
}

/* Unlocks. */
static void wait_until_outside(void)
{
    bool inside = watcher.inside;
    pthread_mutex_unlock(&lock);
    if (!inside)
        return;
    PyThreadState *state = PyEval_SaveThread();
    pthread_mutex_lock(&lock);
    while (watcher.inside)
        pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
    PyEval_RestoreThread(state);
}

void vmt_py_watcher_stop(bool wait)
{
    pthread_mutex_lock(&lock);
    if (watcher.status == RUNNING) {
        watcher.status = ENDING;
        pthread_cond_broadcast(&changed);
    }
    if (wait)
        wait_until_outside();
    else
        pthread_mutex_unlock(&lock);
}

void vmt_py_watcher_before_fork(void)
{
    pthread_mutex_lock(&lock);
    watcher.forks++;
    wait_until_outside();
}

void vmt_py_watcher_after_fork(void)
{
    pthread_mutex_lock(&lock);
    watcher.forks--;
    pthread_mutex_unlock(&lock);
}

void vmt_py_watcher_forget(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    memset(&watcher, 0, sizeof watcher);
}
