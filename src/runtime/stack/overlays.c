#include "runtime/stack/overlays.h"

#include "format/heap.h"
#include "format/label.h"
#include "runtime/check/checking.h"

#include <stdlib.h>

enum { MAX_PHASE_LABELS = 64 };

struct vmt_phase_label {
    struct vmt_phase_label *next;
    struct vmt_label label;
    char phase[];
};

const char *vmt_overlays_phase_label(struct vmt_overlays *overlays, const char *phase)
{
    size_t count = 0;
    if (!phase)
        phase = "";
    struct vmt_phase_label *known = overlays->phase_labels;
    for (; known; known = known->next, count++)
        if (strcmp(known->phase, phase) == 0)
            return known->label.text;
    size_t size = strlen(phase) + 1;
    known = count < MAX_PHASE_LABELS ? malloc(sizeof *known + size) : NULL;
    if (!known)
        return vmt_gc.text;
    memcpy(known->phase, phase, size);
    vmt_label_phase(&known->label, phase);
    known->next = overlays->phase_labels;
    overlays->phase_labels = known;
    return known->label.text;
}

/* While the host has frames, the library must hear of the unwinds that remove them. */
static void listen_for_host(const struct vmt_overlays *overlays)
{
    bool any = vmt_checking;
    for (size_t index = 0; index < overlays->count && !any; index++)
        any = overlays->at[index].kind == VMT_HOST;
    VMTAP_STORE_(overlays->context->wants_, any ? VMTAP_WANTS_EVENTS_ : 0);
}

bool vmt_overlays_add(struct vmt_overlays *overlays, const struct vmt_overlay *overlay)
{
    struct vmt_overlay *grown =
        vmt_heap_grow(overlays->at, &overlays->room, overlays->count + 1, sizeof *overlay);
    if (!grown)
        return false;
    overlays->at = grown;
    grown[overlays->count++] = *overlay;
    if (overlay->kind == VMT_HOST)
        listen_for_host(overlays);
    return true;
}

void vmt_overlays_remove(struct vmt_overlays *overlays, size_t index)
{
    bool host = overlays->at[index].kind == VMT_HOST;
    overlays->count--;
    for (; index < overlays->count; index++)
        overlays->at[index] = overlays->at[index + 1];
    if (host)
        listen_for_host(overlays);
}

void vmt_overlays_remove_above(struct vmt_overlays *overlays, uint64_t thread, uint64_t frame)
{
    for (size_t index = overlays->count; index-- > 0;)
        if (overlays->at[index].thread == thread && overlays->at[index].frame == frame)
            vmt_overlays_remove(overlays, index);
}

void vmt_overlays_leave_thread(struct vmt_overlays *overlays, uint64_t thread, bool ended)
{
    for (size_t index = overlays->count; thread && index-- > 0;)
        if (overlays->at[index].thread == thread && (ended || overlays->at[index].kind == VMT_HOST))
            vmt_overlays_remove(overlays, index);
}

void vmt_overlays_reset(struct vmt_overlays *overlays, bool keep_hosts)
{
    size_t kept = 0;
    for (size_t index = 0; keep_hosts && index < overlays->count; index++)
        if (overlays->at[index].kind == VMT_HOST)
            overlays->at[kept++] = overlays->at[index];
    overlays->count = kept;
}

void vmt_overlays_free(struct vmt_overlays *overlays)
{
    vmt_heap_free(overlays->at);
    while (overlays->phase_labels) {
        struct vmt_phase_label *next = overlays->phase_labels->next;
        free(overlays->phase_labels);
        overlays->phase_labels = next;
    }
}
