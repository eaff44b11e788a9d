#include "runtime/record/objects.h"

#include "format/random.h"
#include "runtime/check/checking.h"

#include <pthread.h>
#include <stdlib.h>

/*
 * The sample is a set of points among the bytes allocated, with random gaps whose mean is
 * `alloc_bytes`. An object weighs that mean for each point that falls in it, so the expected
 * weight of every object is its size.
 */
struct vmt_objects {
    struct vmt_emitter *emitter;
    int64_t *budget; /* the context's */
    uint64_t mean;
    uint64_t random;
    /* The live sampled addresses, by open addressing; unused when all objects are recorded. */
    uint64_t *addresses;
    size_t mask, count;
    /* How many of them fall in each slot. A count that reaches its limit stays there. */
    uint8_t filter[VMTAP_SAMPLED_SLOTS_];
};

static bool records_all(const struct vmt_objects *objects)
{
    return objects->mean == 1;
}

static int64_t next_gap(struct vmt_objects *objects)
{
    return 1 + (int64_t)vmt_random_below(&objects->random, 2 * objects->mean - 1);
}

/* Starts as if from a random byte of an endless run, or short runs would be undercounted. */
static int64_t first_gap(struct vmt_objects *objects)
{
    int64_t one = next_gap(objects);
    int64_t other = next_gap(objects);
    return one < other ? one : other;
}

static uint8_t every_slot[VMTAP_SAMPLED_SLOTS_];

static void fill_every_slot(void)
{
    memset(every_slot, 1, sizeof every_slot);
}

const uint8_t *vmt_objects_every_slot(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_every_slot);
    return every_slot;
}

void vmt_objects_configure(struct vmt_objects **objects, struct vmtap_context *context,
                           struct vmt_emitter *emitter, bool fresh)
{
    uint64_t mean = emitter->settings.alloc_bytes;
    /* The check must hear of every object, so a recording beside it gets them all too. */
    if (vmt_checking && mean)
        mean = 1;
    if (*objects && (fresh || !mean)) {
        free((*objects)->addresses);
        free(*objects);
        *objects = NULL;
    }
    if (!*objects && mean) {
        struct vmt_objects *made = *objects = calloc(1, sizeof *made);
        if (made) {
            made->emitter = emitter;
            made->budget = &context->allocation_budget_;
            made->mean = mean;
            made->random = vmt_random_seed(vmt_now() ^ VMTAP_ID(context));
            memset(made->filter, records_all(made), VMTAP_SAMPLED_SLOTS_);
            *made->budget = first_gap(made);
        } else {
            vmt_spool_no_memory(emitter->settings.spool);
        }
    }
    context->sampled_ = *objects       ? (*objects)->filter
                        : vmt_checking ? vmt_objects_every_slot()
                                       : NULL;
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

static bool hold(struct vmt_objects *objects, uint64_t address)
{
    if (records_all(objects) || !address)
        return true;
    if (!make_room(objects)) {
        vmt_spool_no_memory(objects->emitter->settings.spool);
        return false;
    }
    size_t slot = slot_of(objects, address);
    uint8_t *held = &objects->filter[VMTAP_SAMPLED_SLOT_(address)];
    if (!objects->addresses[slot]) {
        objects->addresses[slot] = address;
        objects->count++;
        if (*held < UINT8_MAX)
            ++*held;
    }
    return true;
}

/* Returns whether the address was held. */
static bool release(struct vmt_objects *objects, uint64_t address)
{
    if (!objects || records_all(objects))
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
    if (*held < UINT8_MAX)
        --*held;
    return true;
}

/* The facade has taken `bytes` from the budget. */
static uint64_t weigh(struct vmt_objects *objects, uint64_t bytes)
{
    int64_t *budget = objects->budget;
    uint64_t mean = objects->mean;
    if (records_all(objects)) {
        *budget = 0;
        return bytes;
    }
    /* An object this large always holds a point, so it can stand for itself exactly. */
    if (bytes >= 2 * mean) {
        *budget += (int64_t)bytes;
        return bytes;
    }
    uint64_t weight = 0;
    for (; *budget <= 0; *budget += next_gap(objects))
        weight += mean;
    return weight;
}

void vmt_objects_alloc(struct vmt_objects *objects, uint64_t address, uint64_t bytes,
                       const char *kind)
{
    if (!objects)
        return;
    struct vmt_record record = {.type = VMT_ALLOC,
                                .as.object = {address, bytes, {kind}, weigh(objects, bytes)}};
    if (record.as.object.weight && !objects->emitter->settings.paused && hold(objects, address))
        vmt_emit(objects->emitter, &record, true);
}

/* Frees and moves are written during a pause too, or objects would seem to stay live. */
void vmt_objects_free(struct vmt_objects *objects, uint64_t address)
{
    if (release(objects, address))
        vmt_emit(objects->emitter,
                 &(struct vmt_record){.type = VMT_FREE, .as.object.address = address}, false);
}

void vmt_objects_move(struct vmt_objects *objects, uint64_t from, uint64_t to)
{
    if (release(objects, from) && hold(objects, to))
        vmt_emit(objects->emitter, &(struct vmt_record){.type = VMT_MOVE, .as.move = {from, to}},
                 false);
}
