/* Every context of the process, the words of their binaries, and the settings that they share. */
#ifndef VMT_RUNTIME_REGISTRY_H
#define VMT_RUNTIME_REGISTRY_H

#include "runtime/context/state.h"

enum { VMT_MAX_BINARIES = 16 };

/* Those who keep the words ticking. When none is left, the words return to 0. */
enum vmt_ticker { VMT_RECORDER = 1, VMT_HEARTBEAT = 2, VMT_FORK = 4 };

struct vmt_registry {
    /* Aligned, so that nothing which an engine reads shares a cache line with a tick's writes. */
    _Alignas(64) pthread_mutex_t lock;
    vmt_state *first;
    struct vmtap_binary_ binaries[VMT_MAX_BINARIES];
    size_t binary_count;
    unsigned tickers;
    uint16_t tick;
    uint64_t tick_time;
    struct vmt_settings settings;
    /* For records that come from no context's own OS thread. */
    struct vmt_stream *shared;
    /* The process is ending, perhaps from a signal handler that interrupted a site. */
    atomic_bool exiting;
};

extern struct vmt_registry vmt_registry;

static inline void vmt_registry_lock(void)
{
    pthread_mutex_lock(&vmt_registry.lock);
}

static inline void vmt_registry_unlock(void)
{
    pthread_mutex_unlock(&vmt_registry.lock);
}

/* The rest need the registry's lock. */

/* Returns 1 if the context's binary is new, 0 if it is known, and -1 if there are too many. */
int vmt_registry_add(vmt_state *state);
void vmt_registry_remove(vmt_state *state);
void vmt_registry_remove_binary(volatile struct vmtap_word *word);

/* Locks another thread's context. It gives up only while the process is exiting. */
bool vmt_registry_visit(vmt_state *state);

void vmt_registry_tick(uint64_t time);
void vmt_registry_set_ticker(enum vmt_ticker ticker, bool on);

/* Hands new settings to every context, or the present ones to a context that is locked. */
void vmt_registry_publish(const struct vmt_settings *settings);
void vmt_registry_apply(vmt_state *state);

/* Writes to the shared stream on behalf of a context, whose stream's number goes in `*stream`. */
void vmt_registry_emit(vmt_state *state, struct vmt_record *record, uint64_t *stream);

#endif
