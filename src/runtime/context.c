/* The life of a context's state. */
#include "runtime/context/counter.h"
#include "runtime/context/execution.h"
#include "runtime/context/os_thread.h"
#include "runtime/context/registry.h"
#include "runtime/context/site.h"
#include "runtime/control/process.h"
#include "runtime/control/settle.h"
#include "runtime/record/code.h"
#include "runtime/record/emitter.h"
#include "runtime/record/objects.h"
#include "runtime/sample/signals.h"
#include "runtime/stack/pseudo.h"
#include "runtime/stack/stack.h"

#include <stdlib.h>

/* Takes as much of a structure as both its writer and this library know. */
static void copy_sized(void *to, size_t size, const void *from, size_t their_size)
{
    memcpy(to, from, their_size < size ? their_size : size);
}

static vmt_state *new_state(struct vmtap_context *context, uint64_t thread,
                            const struct vmtap_engine *engine, const struct vmtap_binary_ *binary)
{
    size_t length = vmt_text_length(context->name_);
    vmt_state *state = calloc(1, sizeof *state + length + 1);
    if (!state)
        return NULL;
    state->name = (char *)(state + 1);
    if (length)
        memcpy(state->name, context->name_, length);
    if (engine)
        copy_sized(&state->engine, sizeof state->engine, engine, engine->size);
    copy_sized(&state->binary, sizeof state->binary, binary, binary->size);
    state->context = context;
    state->word = binary->word;
    state->root_thread = thread;
    /* What it allocates before its first execution belongs to the OS thread that makes it. */
    if (!vmt_this_thread.id)
        vmt_os_thread_identify(&vmt_this_thread);
    state->os_thread = vmt_this_thread.id;
    return state;
}

int vmtap_on_context_new_(struct vmtap_context *context, uint64_t thread,
                          const struct vmtap_engine *engine, const struct vmtap_binary_ *binary,
                          int forbidden)
{
    int saved = errno;
    vmt_process_prepare();
    vmt_state *state = new_state(context, thread, engine, binary);
    context->pushing = VMT_NEVER;
    vmt_registry_lock();
    int added = state ? vmt_registry_add(state) : -1;
    if (added >= 0) {
        state->forbidden = forbidden;
        vmt_registry_apply(state);
        context->state_ = state;
    } else if (vmt_registry.settings.spool) {
        vmt_registry.settings.spool->dropped_events++;
    }
    vmt_registry_unlock();
    if (added >= 0) {
        struct vmt_site site = {.thread = thread};
        vmt_site_begin(state, &site);
        vmt_site_end(state, &site);
    } else {
        vmt_log("a context cannot be profiled: no memory, or too many binaries with engines");
        free(state);
    }
    errno = saved;
    return added > 0;
}

static void free_parts(vmt_state *state)
{
    vmt_stream_close(state->trace);
    vmt_objects_configure(state, true);
    vmt_overlay_free(state);
    vmt_code_free(state);
    free(state->still);
    free(state->chain);
    free(state->deep);
    free(state->walked.frames);
    free(state->shown);
    free(state->context->stack);
}

void vmtap_on_context_free_(struct vmtap_context *context)
{
    int saved = errno;
    vmt_state *state = context->state_;
    if (!state)
        return;
    vmt_execution_abandon(state);
    vmt_registry_lock();
    vmt_counters_free(state);
    vmt_state_lock(state);
    vmt_signals_release(state);
    state->running = state->stacking = false;
    if (state->stream)
        vmt_emit(state, &(struct vmt_record){.type = VMT_CONTEXT_FREE}, false);
    vmt_summon(state);
    state->freed = true;
    vmt_registry_apply(state);
    vmt_registry_remove(state);
    vmt_registry_unlock();
    free_parts(state);
    context->state_ = NULL;
    context->stack = NULL;
    context->wants_ = 0;
    vmt_state_release(state);
    errno = saved;
}

void vmtap_context_forbid(struct vmtap_context *context)
{
    int saved = errno;
    vmt_state *state = context->state_;
    if (!state)
        return;
    vmt_registry_lock();
    vmt_state_lock(state);
    state->forbidden = true;
    vmt_registry_apply(state);
    vmt_state_unlock(state);
    vmt_registry_unlock();
    vmt_execution_poll();
    errno = saved;
}

struct vmtap_stack *vmtap_context_stack(struct vmtap_context *context)
{
    int saved = errno;
    vmt_state *state = context->state_;
    if (state) {
        vmt_state_lock(state);
        vmt_pseudo_create(state);
        vmt_state_unlock(state);
    }
    errno = saved;
    return context->stack;
}

/*
 * The engine's binary is being unloaded, or the process exits. No thread of ours may touch it now.
 */
void vmtap_on_unload_(volatile struct vmtap_word *word)
{
    int saved = errno;
    vmt_registry.exiting = true;
    vmt_settle(true);
    vmt_registry_lock();
    for (vmt_state *state = vmt_registry.first; state; state = state->next) {
        if (state->word != word || !vmt_registry_visit(state))
            continue;
        vmt_summon(state);
        state->unloaded = true;
        vmt_registry_apply(state);
        vmt_state_unlock(state);
    }
    vmt_registry_remove_binary(word);
    vmt_registry_unlock();
    vmt_registry.exiting = false;
    errno = saved;
}
