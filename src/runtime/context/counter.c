#include "runtime/context/counter.h"

#include "runtime/context/registry.h"

#include <vmtap/counter.h>

struct vmt_counter {
    struct vmtap_counter public;
    struct vmt_counter *next, **link;
    vmt_state *state;
    int64_t recorded;
    bool ever_recorded;
    char name[];
};

struct vmtap_counter *vmtap_counter_new(struct vmtap_context *context, const char *name)
{
    int saved = errno;
    vmt_state *state = context ? context->state_ : NULL;
    size_t length = vmt_text_length(name);
    struct vmt_counter *counter = state ? calloc(1, sizeof *counter + length + 1) : NULL;
    errno = saved;
    if (!counter)
        return NULL;
    if (length)
        memcpy(counter->name, name, length);
    counter->public.context_ = context;
    counter->public.name_ = counter->name;
    counter->state = state;
    vmt_registry_lock();
    counter->link = &state->counters;
    counter->next = state->counters;
    if (counter->next)
        counter->next->link = &counter->next;
    state->counters = counter;
    vmt_registry_unlock();
    return &counter->public;
}

static void record(struct vmt_counter *counter, bool always)
{
    int64_t value = vmtap_counter_value(&counter->public);
    if (!always && counter->ever_recorded && value == counter->recorded)
        return;
    struct vmt_record record = {.type = VMT_COUNTER, .as.counter = {{counter->name}, value, 0}};
    vmt_registry_emit(counter->state, &record, &record.as.counter.stream);
    counter->recorded = value;
    counter->ever_recorded = record.as.counter.stream != 0;
}

static void remove_counter(struct vmt_counter *counter)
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
    if (!counter)
        return;
    vmt_registry_lock();
    remove_counter((struct vmt_counter *)counter);
    vmt_registry_unlock();
    errno = saved;
}

void vmt_counters_record(vmt_state *state, bool all)
{
    for (struct vmt_counter *counter = state->counters; counter; counter = counter->next)
        record(counter, all);
}

void vmt_counters_fire(const vmt_state *state, uint64_t thread)
{
    for (const struct vmt_counter *counter = state->counters; counter; counter = counter->next)
        state->binary.counter(VMTAP_ID(state->context), thread, counter->name,
                              vmtap_counter_value(&counter->public));
}

void vmt_counters_free(vmt_state *state)
{
    for (struct vmt_counter *counter = state->counters, *next; counter; counter = next) {
        next = counter->next;
        remove_counter(counter);
    }
}
