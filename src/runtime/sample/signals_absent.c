#include "runtime/sample/signals.h"

#include <errno.h>

#ifndef VMT_SIGNALS

int vmt_signals_begin(void)
{
    return -ENOTSUP;
}

void vmt_signals_end(void)
{
}

void vmt_signals_arm(vmt_state *state)
{
    (void)state;
}

void vmt_signals_drain(vmt_state *state)
{
    (void)state;
}

void vmt_signals_tend(vmt_state *state, bool final)
{
    (void)state, (void) final;
}

void vmt_signals_release(vmt_state *state)
{
    (void)state;
}

void vmt_signals_note_modules(void)
{
}

#endif
