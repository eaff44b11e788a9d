/*
 * Running a plug-in's walker until its readings agree.
 *
 * The target runs on meanwhile, so one reading may join the callee of one instant to the caller of
 * the next. Two readings can even be torn alike, as a hot loop has few states: on QuickJS, 9% of
 * such pairs were. So a stack counts only once VMT_READINGS_ALIKE in a row have shown it.
 */
#ifndef VMT_ATTACH_READINGS_H
#define VMT_ATTACH_READINGS_H

#include "attach/space.h"

#include <vmtap/walk.h>

enum { VMT_READINGS_ALIKE = 16, VMT_MAX_LISTED_THREADS = 1 << 16 };

enum vmt_verdict {
    VMT_WALKED_WHOLE,
    VMT_WALKED_CUT,
    VMT_WALKED_BUSY, /* the frames are the outer ones that every reading had */
    VMT_WALKED_FAILED,
    VMT_WALKED_OVER_BUDGET,
};

struct vmt_read_frame {
    uint64_t thread, frame;
    const char *label; /* sound, as format/label.h has it; equal labels have one address */
    uint32_t length;
    uint32_t line;
    bool stale;
};

struct vmt_read_stack {
    uint64_t os_thread; /* if the plug-in told it */
    enum vmt_verdict verdict;
    const struct vmt_read_frame *frames; /* innermost first */
    size_t count;
};

struct vmt_readings;

/* `found` gets each stack, which lasts until it returns. */
struct vmt_readings *vmt_readings_new(const struct vmt_space *space,
                                      void (*found)(void *data, const struct vmt_read_stack *stack),
                                      void *data);
void vmt_readings_free(struct vmt_readings *readings);

/* Finds the context's stack, or that of each thread which it lists and no earlier one has. */
void vmt_read_context(struct vmt_readings *readings, const struct vmtap_walker *walker,
                      uint64_t context);

#endif
