#include "runtime/sample/rest.h"

#include "runtime/os/clock.h"
#include "runtime/os/thread.h"

/* A sleeping thread takes some 50 us to wake on a virtual CPU that is halted. */
#define TOO_SOON (150 * VMT_MICROSECOND)
#define PATIENCE (200 * VMT_MICROSECOND)
/* Ends the wait where the clock stands still. */
enum { MOST_LOOKS = 20000 };

struct vmt_rest vmt_rest;

static bool is_worth_waiting(uint64_t broken_at, uint64_t now)
{
    return vmt_rest.until && vmt_rest.until < TOO_SOON && now - broken_at < PATIENCE;
}

static uint64_t believe_tick_before(uint64_t time)
{
    uint64_t tick = time > vmt_rest.since ? time - vmt_rest.since : 0;
    uint64_t known = vmt_rest.tick;
    while (known < tick && !atomic_compare_exchange_weak(&vmt_rest.tick, &known, tick))
        continue;
    return tick;
}

/* Returns the state that it leaves. */
static uint64_t stir(void)
{
    for (uint64_t state = vmt_rest.state;;) {
        if (state != VMT_DROWSY && state != VMT_RESTING)
            return state;
        uint64_t next = VMT_BUSY;
        if (state == VMT_RESTING) {
            vmt_rest.breakers_cpu = vmt_thread_cpu();
            next = vmt_now();
            next = next > VMT_RESTING ? next : VMT_RESTING + 1;
        }
        if (atomic_compare_exchange_strong(&vmt_rest.state, &state, next)) {
            if (next != VMT_BUSY)
                vmt_bell_ring(&vmt_rest.bell);
            return next;
        }
    }
}

void vmt_rest_break(bool waits)
{
    uint64_t broken_at = stir();
    if (broken_at == VMT_BUSY)
        return;
    for (int looks = 0; waits && looks < MOST_LOOKS && vmt_rest.state == broken_at; looks++)
        if (!is_worth_waiting(broken_at, vmt_now()))
            break;
    believe_tick_before(broken_at);
}

void vmt_rest_forget(void)
{
    vmt_rest.state = VMT_BUSY;
    vmt_rest.tick = 0;
}

bool vmt_rest_saw_site(void)
{
    /* Only the timer leaves this state. */
    if (atomic_load_explicit(&vmt_rest.state, memory_order_relaxed) != VMT_BUSY)
        return false;
    atomic_store_explicit(&vmt_rest.state, VMT_DROWSY, memory_order_relaxed);
    return true;
}

bool vmt_rest_begin(struct vmt_tick_phase phase)
{
    uint64_t drowsy = VMT_DROWSY;
    vmt_rest.since = phase.since;
    vmt_rest.until = phase.until;
    return vmt_bell_is_prompt() &&
           atomic_compare_exchange_strong(&vmt_rest.state, &drowsy, VMT_RESTING);
}

bool vmt_rest_is_broken(void)
{
    return vmt_rest.state > VMT_RESTING;
}

void vmt_rest_end(struct vmt_pace *pace)
{
    uint64_t broken_at = vmt_rest.state;
    uint64_t now = vmt_now();
    uint64_t work_begins = is_worth_waiting(broken_at, now) ? now : broken_at;
    vmt_pace_set(pace, believe_tick_before(work_begins), work_begins + vmt_rest.until);
    atomic_store_explicit(&vmt_rest.state, VMT_BUSY, memory_order_release);
}
