/* An event under judgement, what is wrong with it, and how that is told. */
#ifndef VMT_RUNTIME_CHECK_FINDING_H
#define VMT_RUNTIME_CHECK_FINDING_H

#include "runtime/check/rules.h"
#include "runtime/os/journal.h"

#include <stdbool.h>
#include <vmtap/context.h>
#include <vmtap/label.h>

/* The events that enum vmtap_event_ lacks. */
enum {
    VMT_ON_ENTRY = 64,
    VMT_ON_RETURN,
    VMT_ON_CONTEXT_NEW,
    VMT_ON_CONTEXT_FREE,
    VMT_ON_LABEL_FREE,
    VMT_ON_EXIT,
    VMT_ON_LIMIT
};

/* The arguments are those of vmtap_on_event_(). An entry's are its frame, parent and label. */
struct vmt_checked_event {
    unsigned type;
    uint64_t thread, first, second;
    const char *name;
};

/* Whether the library may run the walker at it. */
bool vmt_event_walks(const struct vmt_checked_event *event);
bool vmt_event_is_background(const struct vmt_checked_event *event);

enum { VMT_FRAMES_TOLD = 10 };

/* The top of a stack, innermost first. */
struct vmt_told_stack {
    const char *title; /* NULL: there is nothing to tell */
    size_t depth;
    struct vmtap_frame frames[VMT_FRAMES_TOLD];
};

struct vmt_finding {
    struct vmt_checked_event event;
    bool failed; /* the rest is set only then */
    enum vmt_rule rule;
    char sentence[768];
    struct vmt_told_stack listed; /* by the walker */
};

/* Keeps the first fault of an event. Returns false. */
__attribute__((format(printf, 3, 4))) bool vmt_fault(struct vmt_finding *finding,
                                                     enum vmt_rule rule, const char *format, ...);
bool vmt_fault_no_room(struct vmt_finding *finding);

/* The start of any text, even at a bad address. */
struct vmt_quote {
    char text[VMTAP_LABEL_MAX + 1];
};

struct vmt_quote vmt_quote(const char *text);

struct vmt_wording {
    size_t length;
    char text[VMT_JOURNAL_TEXT];
};

/* The fault, its event, its rule and its cure, on several lines. `stack` may be NULL. */
struct vmt_wording vmt_finding_word(const struct vmt_finding *finding, const char *where,
                                    const struct vmt_told_stack *stack);

#endif
