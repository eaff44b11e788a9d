#include "runtime/context/broadcast.h"

#include "runtime/context/entered.h"
#include "runtime/context/mailbox.h"
#include "runtime/context/registry.h"
#include "runtime/record/shared.h"
#include "runtime/sample/modules.h"

void vmt_broadcast_settings(const struct vmt_record_settings *settings)
{
    if (settings->spool != vmt_registry_settings()->spool) {
        vmt_shared_close();
        vmt_modules_forget();
        /* The last recording's may lie in the future, if the clock has changed namespace. */
        vmt_words_set_time(0);
    }
    vmt_registry_set_settings(settings);
    vmt_mailbox_describe(settings);
    if (settings->spool) {
        vmt_words_set_ticker(VMT_RECORDER, true);
        vmt_entered_adopt_all();
    }
    for (vmt_state *state = NULL; (state = vmt_registry_next(state));) {
        if (vmt_state_visit(state)) {
            vmt_state_configure(state, settings, vmt_words_time());
            vmt_state_unlock(state);
        }
    }
    /* A site may have seen the first tick before its context had the settings. */
    if (settings->spool)
        vmt_words_tick();
    else
        vmt_broadcast_ticker_gone(VMT_RECORDER);
}

void vmt_broadcast_ticker_gone(enum vmt_ticker ticker)
{
    if (!vmt_words_set_ticker(ticker, false))
        return;
    for (vmt_state *state = NULL; (state = vmt_registry_next(state));) {
        if (vmt_state_visit(state)) {
            vmt_state_distrust(state, false);
            vmt_state_unlock(state);
        }
    }
}
