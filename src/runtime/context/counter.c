#include "runtime/context/counter.h"

#include "runtime/context/registry.h"
#include "runtime/record/shared.h"

#include <vmtap/counter.h>

/* Unchanged counters are repeated, so that a flight recorder keeps their values. */
#define REPEAT_PERIOD VMT_SECOND

struct vmt_counter_entry {
    struct vmtap_counter public;
    struct vmt_counter_entry *next, **link;
    vmt_state *state;
    int64_t recorded;
    uint64_t recorded_in; /* the `since` of those settings, or 0 */
    char name[];
};

struct vmtap_counter *vmtap_counter_new(struct vmtap_context *context, const char *name)
{
    int saved = errno;
    vmt_state *state = context && !vmt_ranks_held() ? context->state_ : NULL;
    size_t length = vmt_text_length(name);
    struct vmt_counter_entry *counter = state ? calloc(1, sizeof *counter + length + 1) : NULL;
    errno = saved;
    if (!counter)
        return NULL;
    if (length)
        memcpy(counter->name, name, length);
    counter->public.context_ = context;
    counter->public.name_ = counter->name;
    counter->state = state;
    vmt_registry_lock();
    counter->link = &state->counters.first;
    counter->next = state->counters.first;
    if (counter->next)
        counter->next->link = &counter->next;
    state->counters.first = counter;
    vmt_registry_unlock();
    return &counter->public;
}

void vmt_emit_for(vmt_state *state, struct vmt_record *record, uint64_t *stream)
{
    const struct vmt_record_settings *settings = vmt_registry_settings();
    if (!vmt_records(settings, VMT_ANY_MODE) || !vmt_state_visit(state))
        return;
    *stream = vmt_emitter_stream(&state->emitter) ? state->emitter.stream->number : 0;
    vmt_state_unlock(state);
    if (*stream)
        vmt_shared_emit(settings, record);
}

static void record(struct vmt_counter_entry *counter, bool always)
{
    int64_t value = vmtap_counter_value(&counter->public);
    uint64_t since = vmt_registry_settings()->since;
    if (!always && counter->recorded_in == since && value == counter->recorded)
        return;
    struct vmt_record record = {.type = VMT_COUNTER, .as.counter = {{counter->name}, value, 0}};
    vmt_emit_for(counter->state, &record, &record.as.counter.stream);
    counter->recorded = value;
    counter->recorded_in = record.as.counter.stream ? since : 0;
}

static void remove_counter(struct vmt_counter_entry *counter)
{
    record(counter, true);
    *counter->link = counter->next;
    if (counter->next)
        counter->next->link = counter->link;
    free(counter);
}

void vmtap_counter_free(struct vmtap_counter *counter)
{
    int saved = errno;
    if (!counter || vmt_ranks_held())
        return;
    vmt_registry_lock();
    remove_counter((struct vmt_counter_entry *)counter);
    vmt_registry_unlock();
    errno = saved;
}

void vmt_counters_record(vmt_state *state, uint64_t now, bool all)
{
    all = all || now - state->counters.repeated_at >= REPEAT_PERIOD;
    if (all)
        state->counters.repeated_at = now;
    for (struct vmt_counter_entry *counter = state->counters.first; counter;
         counter = counter->next)
        record(counter, all);
}

void vmt_counters_fire(const vmt_state *state, uint64_t thread)
{
    for (const struct vmt_counter_entry *counter = state->counters.first; counter;
         counter = counter->next)
        state->tracers.binary.counter(VMTAP_ID(state->context), thread, counter->name,
                                      vmtap_counter_value(&counter->public));
}

void vmt_counters_free(vmt_state *state)
{
    for (struct vmt_counter_entry *counter = state->counters.first, *next; counter;
         counter = next) {
        next = counter->next;
        remove_counter(counter);
    }
}
