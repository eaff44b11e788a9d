#include "runtime/check/guard.h"

#include <setjmp.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

static const int crashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};

enum { CRASHES = sizeof crashes / sizeof *crashes, MOST_DISPLACED = 8 };

/*
 * The actions that ours displaced, latest last. A host's handler may pass a signal back to ours, so
 * each is used up as it is restored, and the last resort is the default.
 */
static struct displaced {
    struct sigaction actions[MOST_DISPLACED];
    atomic_int count;
} displaced[CRASHES];

static atomic_bool armed;
static atomic_flag arming = ATOMIC_FLAG_INIT;
static _Thread_local sigjmp_buf *volatile way_out;

static void restore(size_t index)
{
    int count = atomic_load(&displaced[index].count);
    while (count > 0 && !atomic_compare_exchange_weak(&displaced[index].count, &count, count - 1))
        continue;
    if (count > 0)
        sigaction(crashes[index], &displaced[index].actions[count - 1], NULL);
    else
        signal(crashes[index], SIG_DFL);
    armed = false;
}

static void on_crash(int number, siginfo_t *details, void *machine)
{
    /* Whoever passed the signal on, such as a sanitizer, may have blocked it. */
    if (way_out && machine)
        pthread_sigmask(SIG_SETMASK, &((ucontext_t *)machine)->uc_sigmask, NULL);
    if (way_out)
        siglongjmp(*way_out, number);
    size_t index = 0;
    while (crashes[index] != number)
        index++;
    restore(index);
    /* A fault comes again by itself, with its details. */
    if (!details || details->si_code <= 0 || number == SIGABRT || number == SIGTRAP)
        raise(number);
}

static bool is_guarded(int number)
{
    struct sigaction present = {0};
    sigaction(number, NULL, &present);
    return present.sa_sigaction == on_crash;
}

void vmt_guard_renew(void)
{
    /* SA_NODEFER, as the jump restores no mask. */
    struct sigaction ours = {.sa_sigaction = on_crash,
                             .sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK};
    if (atomic_flag_test_and_set(&arming))
        return;
    armed = true;
    for (size_t index = 0; index < CRASHES; index++) {
        if (is_guarded(crashes[index]))
            continue;
        struct displaced *theirs = &displaced[index];
        int place = theirs->count < MOST_DISPLACED ? theirs->count : MOST_DISPLACED - 1;
        sigaction(crashes[index], NULL, &theirs->actions[place]);
        theirs->count = place + 1;
        sigaction(crashes[index], &ours, NULL);
    }
    atomic_flag_clear(&arming);
}

void vmt_guard_release(void)
{
    for (size_t index = 0; index < CRASHES; index++)
        if (is_guarded(crashes[index]))
            restore(index);
    armed = true;
}

void vmt_guard_unblock(sigset_t *mask)
{
    for (size_t index = 0; index < CRASHES; index++)
        sigdelset(mask, crashes[index]);
}

int vmt_guarded(void (*run)(void *argument), void *argument)
{
    sigjmp_buf here;
    sigjmp_buf *outer = way_out;
    if (!atomic_load_explicit(&armed, memory_order_relaxed))
        vmt_guard_renew();
    int number = sigsetjmp(here, 0);
    if (!number) {
        way_out = &here;
        run(argument);
    }
    way_out = outer;
    return number;
}

void vmt_guard_escape(void)
{
    if (way_out)
        siglongjmp(*way_out, -1);
}

/* The reads are volatile, or the compiler would call memcpy(), which sanitizers replace. */
__attribute__((no_sanitize("address", "thread", "undefined"))) void
vmt_guarded_copy(void *to, const void *from, size_t size)
{
    typedef uint64_t __attribute__((aligned(1), may_alias)) any_word;
    size_t at = 0;
    for (; at + sizeof(any_word) <= size; at += sizeof(any_word))
        *(any_word *)((char *)to + at) = *(const volatile any_word *)((const char *)from + at);
    for (; at < size; at++)
        ((char *)to)[at] = ((const volatile char *)from)[at];
}
