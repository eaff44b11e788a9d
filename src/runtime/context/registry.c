#include "runtime/context/registry.h"

static struct {
    /* Aligned, so that nothing which an engine reads shares a cache line with a tick's writes. */
    _Alignas(64) struct vmt_lock lock;
    vmt_state *first;
    vmt_state *turn; /* the next; NULL at the end of a round */
    struct vmt_record_settings settings;
} registry = {.lock = VMT_LOCK(VMT_RANK_REGISTRY)};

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
