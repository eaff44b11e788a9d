#include "runtime/record/objects.h"

#include "runtime/record/emitter.h"

#include <stdlib.h>

/*
 * The sample is a set of points among the bytes allocated, with random gaps whose mean is
 * `alloc_bytes`. An object weighs that mean for each point that falls in it, so the expected
 * weight of every object is its size.
 */
struct vmt_objects {
    uint64_t random;
    /* The live sampled addresses, by open addressing; unused when all objects are recorded. */
    uint64_t *addresses;
    size_t mask, count;
    /* How many of them fall in each slot. A count that reaches its limit stays there. */
    uint8_t filter[VMTAP_SAMPLED_SLOTS_];
};

static bool records_all(const vmt_state *state)
{
    return state->settings.alloc_bytes == 1;
}

static int64_t next_gap(vmt_state *state)
{
    return 1 +
           (int64_t)vmt_random_below(&state->objects->random, 2 * state->settings.alloc_bytes - 1);
}

/* Starts as if from a random byte of an endless run, or short runs would be undercounted. */
static int64_t first_gap(vmt_state *state)
{
    int64_t one = next_gap(state);
    int64_t other = next_gap(state);
    return one < other ? one : other;
}

void vmt_objects_configure(vmt_state *state, bool fresh)
{
    if (state->objects && (fresh || !state->settings.alloc_bytes)) {
        free(state->objects->addresses);
        free(state->objects);
        state->objects = NULL;
    }
    if (!state->objects && state->settings.alloc_bytes) {
        state->objects = calloc(1, sizeof *state->objects);
        if (state->objects) {
            state->objects->random = (vmt_now() * 0x9e3779b97f4a7c15U ^ VMTAP_ID(state)) | 1;
            memset(state->objects->filter, records_all(state), VMTAP_SAMPLED_SLOTS_);
            state->context->allocation_budget_ = first_gap(state);
        } else {
            state->settings.spool->dropped_events++;
        }
    }
    state->context->sampled_ = state->objects ? state->objects->filter : NULL;
}

static size_t home_of(const struct vmt_objects *objects, uint64_t address)
{
    return (size_t)(address * 0x9e3779b97f4a7c15U >> 32) & objects->mask;
}

static size_t slot_of(const struct vmt_objects *objects, uint64_t address)
{
    size_t slot = home_of(objects, address);
    while (objects->addresses[slot] && objects->addresses[slot] != address)
        slot = (slot + 1) & objects->mask;
    return slot;
}

static bool make_room(struct vmt_objects *objects)
{
    if (objects->count < objects->mask / 2)
        return true;
    uint64_t *old = objects->addresses;
    size_t slots = old ? objects->mask + 1 : 0;
    uint64_t *addresses = calloc(slots ? slots * 2 : 256, sizeof *addresses);
    if (!addresses)
        return false;
    objects->addresses = addresses;
    objects->mask = (slots ? slots * 2 : 256) - 1;
    for (size_t slot = 0; slot < slots; slot++)
        if (old[slot])
            addresses[slot_of(objects, old[slot])] = old[slot];
    free(old);
    return true;
}

static bool hold(vmt_state *state, uint64_t address)
{
    struct vmt_objects *objects = state->objects;
    if (records_all(state) || !address)
        return true;
    if (!make_room(objects)) {
        state->settings.spool->dropped_events++;
        return false;
    }
    size_t slot = slot_of(objects, address);
    uint8_t *held = &objects->filter[VMTAP_SAMPLED_SLOT_(address)];
    if (!objects->addresses[slot]) {
        objects->addresses[slot] = address;
        objects->count++;
        *held += *held < UINT8_MAX;
    }
    return true;
}

/* Returns whether the address was held. */
static bool release(vmt_state *state, uint64_t address)
{
    struct vmt_objects *objects = state->objects;
    if (!objects || records_all(state))
        return objects != NULL;
    size_t hole = objects->count ? slot_of(objects, address) : 0;
    if (!objects->count || !objects->addresses[hole])
        return false;
    for (size_t slot = (hole + 1) & objects->mask; objects->addresses[slot];
         slot = (slot + 1) & objects->mask) {
        size_t home = home_of(objects, objects->addresses[slot]);
        if (((slot - home) & objects->mask) >= ((slot - hole) & objects->mask)) {
            objects->addresses[hole] = objects->addresses[slot];
            hole = slot;
        }
    }
    objects->addresses[hole] = 0;
    objects->count--;
    uint8_t *held = &objects->filter[VMTAP_SAMPLED_SLOT_(address)];
    *held -= *held < UINT8_MAX;
    return true;
}

/* The facade has taken `bytes` from the budget. */
static uint64_t weigh(vmt_state *state, uint64_t bytes)
{
    int64_t *budget = &state->context->allocation_budget_;
    uint64_t mean = state->settings.alloc_bytes;
    if (records_all(state)) {
        *budget = 0;
        return bytes;
    }
    /* An object this large always holds a point, so it can stand for itself exactly. */
    if (bytes >= 2 * mean) {
        *budget += (int64_t)bytes;
        return bytes;
    }
    uint64_t weight = 0;
    for (; *budget <= 0; *budget += next_gap(state))
        weight += mean;
    return weight;
}

void vmt_objects_alloc(vmt_state *state, uint64_t address, uint64_t bytes, const char *kind)
{
    if (!state->objects)
        return;
    struct vmt_record record = {.type = VMT_ALLOC,
                                .as.object = {address, bytes, {kind}, weigh(state, bytes)}};
    if (record.as.object.weight && !state->settings.paused && hold(state, address))
        vmt_emit(state, &record, true);
}

/* Frees and moves are written during a pause too, or objects would seem to stay live. */
void vmt_objects_free(vmt_state *state, uint64_t address)
{
    if (release(state, address))
        vmt_emit(state, &(struct vmt_record){.type = VMT_FREE, .as.object.address = address},
                 false);
}

void vmt_objects_move(vmt_state *state, uint64_t from, uint64_t to)
{
    if (release(state, from) && hold(state, to))
        vmt_emit(state, &(struct vmt_record){.type = VMT_MOVE, .as.move = {from, to}}, false);
}
