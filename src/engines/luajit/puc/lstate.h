/* What the module and its tasks, which are PUC Lua's ltaplib.c and ltaptask.c, ask of a core. */
#ifndef VMT_LUAJIT_PUC_LSTATE_H
#define VMT_LUAJIT_PUC_LSTATE_H

#include "tap.h"

#include "ltaptask.h"

#define luaP_context(L) (&tap_of(L)->context)
#define luaP_runs(L) ((L)->tap_runs)
#define luaP_callerplace(L) (frame_prev((L)->base - 1) - tvref((L)->stack))

#endif
