#include "runtime/context/registry.h"

#include "format/anchor.h"

static struct {
    /* Aligned, so that nothing which an engine reads shares a cache line with a tick's writes. */
    _Alignas(64) struct vmt_lock lock;
    vmt_state *first;
    vmt_state *turn; /* the next; NULL at the end of a round */
    struct vmt_record_settings settings;
    struct vmt_contexts_anchor outside; /* for `vmtap stack` */
} registry __attribute__((used)) = {
    .lock = VMT_LOCK(VMT_RANK_REGISTRY),
    .outside = {.anchor = {VMT_CONTEXTS_MAGIC, &registry.outside.anchor, VMT_CONTEXTS_VERSION},
                .first = &registry.first,
                .next = offsetof(vmt_state, next),
                .context = offsetof(vmt_state, context),
                .walker = offsetof(vmt_state, engine.walker),
                .life = offsetof(vmt_state, life),
                .executions = offsetof(vmt_state, run.executions),
                .os_thread = offsetof(vmt_state, run.os_thread),
                .name = offsetof(vmt_state, name)}};

void vmt_registry_lock(void)
{
    vmt_lock(&registry.lock);
}

void vmt_registry_unlock(void)
{
    vmt_unlock(&registry.lock);
}

void vmt_registry_add(vmt_state *state)
{
    VMT_ASSERT(vmt_ranks_held() & VMT_RANK_REGISTRY);
    state->next = registry.first;
    if (state->next)
        state->next->previous = state;
    registry.first = state;
}

void vmt_registry_remove(vmt_state *state)
{
    VMT_ASSERT(vmt_ranks_held() & VMT_RANK_REGISTRY);
    if (registry.turn == state)
        registry.turn = state->next;
    *(state->previous ? &state->previous->next : &registry.first) = state->next;
    if (state->next)
        state->next->previous = state->previous;
}

vmt_state *vmt_registry_next(const vmt_state *state)
{
    VMT_ASSERT(vmt_ranks_held() & VMT_RANK_REGISTRY);
    return state ? state->next : registry.first;
}

vmt_state *vmt_registry_next_in_turn(void)
{
    vmt_state *state = registry.turn;
    registry.turn = vmt_registry_next(state);
    return state;
}

const struct vmt_record_settings *vmt_registry_settings(void)
{
    VMT_ASSERT(vmt_ranks_held() & VMT_RANK_REGISTRY);
    return &registry.settings;
}

void vmt_registry_set_settings(const struct vmt_record_settings *settings)
{
    VMT_ASSERT(vmt_ranks_held() & VMT_RANK_REGISTRY);
    registry.settings = *settings;
}
