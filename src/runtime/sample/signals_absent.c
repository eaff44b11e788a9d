/* Where there is no signal sampler, no recording starts that would call the rest of these. */
#include "runtime/sample/modules.h"
#include "runtime/sample/signals.h"

#include <errno.h>

#ifndef VMT_SIGNALS

int vmt_signals_begin(vmt_ring *ring)
{
    (void)ring;
    return -ENOTSUP;
}

void vmt_signals_end(bool stray)
{
    (void)stray;
}

void vmt_signals_before_event(struct vmt_signals *signals)
{
    (void)signals;
}

void vmt_signals_prepare(struct vmt_signals *signals)
{
    (void)signals;
}

void vmt_signals_catch_up(struct vmt_signals *signals, struct vmt_signal_target *target, bool final)
{
    (void)signals, (void)target, (void) final;
}

void vmt_signals_leave(struct vmt_signals *signals, const struct vmt_signal_target *target)
{
    (void)signals, (void)target;
}

void vmt_signals_release(struct vmt_signals *signals)
{
    (void)signals;
}

void vmt_modules_record(struct vmt_spool *spool)
{
    (void)spool;
}

void vmt_modules_forget(void)
{
}

#endif
