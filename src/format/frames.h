/* The live frames of one thread, with an index by id. Only the stack rebuilder uses it. */
#ifndef VMT_FORMAT_FRAMES_H
#define VMT_FORMAT_FRAMES_H

#include <stdbool.h>
#include <stdlib.h>
#include <vmtap/stack.h>

/* A place is an index plus 1, which is the depth with that frame on top; 0 is no frame. */
struct vmt_frame {
    uint64_t id; /* VMTAP_NO_FRAME for an activity, which the index leaves out */
    const char *label;
    uint32_t next;   /* the place of the next frame down in the same bucket */
    uint32_t bucket; /* the slot doubles as a bucket: the place of its top frame */
};

struct vmt_frames {
    struct vmt_frame *at;
    uint32_t depth;
    uint32_t room; /* 0 or a power of two */
};

static inline uint32_t *vmt_frames_bucket(const struct vmt_frames *frames, uint64_t id)
{
    return &frames->at[(id * UINT64_C(0x9e3779b97f4a7c15)) >> 36 & (frames->room - 1)].bucket;
}

static inline uint32_t vmt_frames_find(const struct vmt_frames *frames, uint64_t id)
{
    uint32_t place = frames->depth ? *vmt_frames_bucket(frames, id) : 0;
    while (place && frames->at[place - 1].id != id)
        place = frames->at[place - 1].next;
    return place;
}

/* There must be room. */
static inline void vmt_frames_push(struct vmt_frames *frames, uint64_t id, const char *label)
{
    struct vmt_frame *frame = &frames->at[frames->depth++];
    frame->id = id;
    frame->label = label;
    if (id != VMTAP_NO_FRAME) {
        uint32_t *bucket = vmt_frames_bucket(frames, id);
        frame->next = *bucket;
        *bucket = frames->depth;
    }
}

static inline void vmt_frames_keep(struct vmt_frames *frames, uint32_t depth)
{
    while (frames->depth > depth) {
        const struct vmt_frame *frame = &frames->at[--frames->depth];
        if (frame->id != VMTAP_NO_FRAME)
            *vmt_frames_bucket(frames, frame->id) = frame->next;
    }
}

static inline bool vmt_frames_grow(struct vmt_frames *frames, uint32_t room)
{
    struct vmt_frames grown = {calloc(room, sizeof *grown.at), 0, room};
    if (!grown.at)
        return false;
    for (uint32_t index = 0; index < frames->depth; index++)
        vmt_frames_push(&grown, frames->at[index].id, frames->at[index].label);
    free(frames->at);
    *frames = grown;
    return true;
}

#endif
