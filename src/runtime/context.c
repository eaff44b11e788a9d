/* The entry points for the life of a context, and of the binary that holds its engine. */
#include "runtime/check/checker.h"
#include "runtime/context/counter.h"
#include "runtime/context/entered.h"
#include "runtime/context/execution.h"
#include "runtime/context/registry.h"
#include "runtime/context/words.h"
#include "runtime/control/process.h"
#include "runtime/os/log.h"

#include <stdlib.h>

static void configure(vmt_state *state)
{
    vmt_state_configure(state, vmt_registry_settings(), vmt_words_time());
}

/* Returns as vmt_words_add() does. */
static int add(vmt_state *state, bool forbidden)
{
    vmt_registry_lock();
    struct vmt_spool *spool = vmt_registry_settings()->spool;
    int added = state ? vmt_words_add(&state->tracers.binary) : -1;
    if (added >= 0) {
        if (forbidden)
            vmt_state_decline(state, VMT_FORBIDDEN);
        if (spool)
            configure(state);
        vmt_registry_add(state);
    } else if (spool) {
        vmt_spool_no_memory(spool);
    }
    vmt_registry_unlock();
    return added;
}

int vmtap_on_context_new_(struct vmtap_context *context, uint64_t thread,
                          const struct vmtap_engine *engine, const struct vmtap_binary_ *binary,
                          int forbidden)
{
    int saved = errno;
    context->pushing = VMT_NEVER;
    if (vmt_ranks_held())
        return 0;
    vmt_checking_prepare();
    vmt_process_prepare();
    vmt_state *state = vmt_state_new(context, engine, binary);
    /* What it allocates before its first execution belongs to the OS thread that makes it. */
    if (state)
        state->run = (struct vmt_run){.root_thread = thread, .os_thread = vmt_os_thread_self()->id};
    int added = add(state, forbidden);
    if (added >= 0) {
        struct vmt_event_site site = {.thread = thread};
        context->state_ = state;
        vmt_site_begin(state, &site);
        vmt_site_end(state, &site);
    } else {
        vmt_log("a context cannot be profiled: no memory, or too many binaries with engines");
        free(state);
    }
    if (vmt_checking)
        vmt_check_context_new(context, thread, engine);
    if (vmt_log_waits())
        vmt_log_deliver();
    errno = saved;
    return added > 0;
}

void vmtap_on_context_free_(struct vmtap_context *context)
{
    if (vmt_checking)
        vmt_check_context_free(context);
    int saved = errno;
    vmt_state *state = context->state_;
    if (!state || vmt_ranks_held())
        return;
    vmt_execution_abandon(state);
    vmt_registry_lock();
    vmt_counters_free(state);
    vmt_state_lock(state);
    if (state->emitter.settings.mode & VMT_MODE_SIGNAL)
        vmt_signals_release(&state->signals);
    vmt_os_thread_stop(state);
    vmt_pseudo_keep(&state->stack.pseudo, false);
    if (state->emitter.stream)
        vmt_emit(&state->emitter, &(struct vmt_record){.type = VMT_CONTEXT_FREE}, false);
    vmt_state_decline(state, VMT_FREED);
    configure(state);
    vmt_state_force_call(state);
    vmt_state_free_parts(state);
    /* Another OS thread may still be inside it, and then frees it. */
    bool unused = !state->run.executions;
    vmt_registry_remove(state);
    vmt_state_unlock(state);
    vmt_registry_unlock();
    context->state_ = NULL;
    context->stack = NULL;
    context->wants_ = 0;
    if (vmt_checking)
        vmt_check_keep_listening(context);
    if (unused)
        free(state);
    errno = saved;
}

struct vmtap_os_thread_ *vmtap_own_os_thread_(void)
{
    int saved = errno;
    struct vmt_os_thread *self = vmt_os_thread_self();
    vmt_entered_take(self, false);
    vmt_entered_allow(self);
    errno = saved;
    return &self->public;
}

void vmtap_context_forbid(struct vmtap_context *context)
{
    int saved = errno;
    vmt_state *state = context->state_;
    if (!state || vmt_ranks_held())
        return;
    vmt_registry_lock();
    vmt_state_lock(state);
    vmt_state_decline(state, VMT_FORBIDDEN);
    configure(state);
    vmt_state_force_call(state);
    vmt_state_unlock(state);
    vmt_registry_unlock();
    vmt_execution_poll(VMT_NO_CALLBACKS);
    errno = saved;
}

struct vmtap_stack *vmtap_context_stack(struct vmtap_context *context)
{
    int saved = errno;
    vmt_state *state = context->state_;
    if (state) {
        vmt_state_lock(state);
        vmt_pseudo_create(&state->stack.pseudo);
        vmt_state_unlock(state);
    }
    errno = saved;
    return context->stack;
}

/*
 * The engine's binary is being unloaded, or the process exits. No thread of ours may touch it now,
 * so a context is marked even if it is too busy to be locked.
 */
void vmtap_on_unload_(volatile struct vmtap_word *word)
{
    int saved = errno;
    if (vmt_ranks_held())
        return;
    bool in_handler = vmt_process_begin_leaving();
    vmt_registry_lock();
    for (vmt_state *state = NULL; (state = vmt_registry_next(state));) {
        if (state->fast.word != word || vmt_life_of(state) >= VMT_UNLOADED)
            continue;
        bool locked = vmt_state_visit(state);
        if (locked && state->run.running)
            vmt_state_force_call(state);
        vmt_state_decline(state, VMT_UNLOADED);
        if (locked) {
            configure(state);
            vmt_state_unlock(state);
        }
    }
    vmt_words_remove(word);
    vmt_registry_unlock();
    vmt_process_end_leaving(in_handler);
    errno = saved;
}
