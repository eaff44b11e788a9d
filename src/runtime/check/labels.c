#include "runtime/check/labels.h"

#include "format/records.h"
#include "runtime/check/guard.h"
#include "runtime/check/tell.h"

#include <stdio.h>
#include <unistd.h>

enum { RETIRED_KEPT = 1 << 16 };

_Atomic uint64_t vmt_next_label_id = VMTAP_LABEL_FIRST_ID_;

/* A freed label's `function` points here. */
static const char freed_mark;

struct examination {
    const char *label;
    uint64_t id; /* 0: it is no label */
    bool freed;
};

static void examine(void *argument)
{
    struct examination *exam = argument;
    struct vmtap_label_head_ head;
    const void *function = NULL;
    char last;
    vmt_guarded_copy(&head, (const void *)((uintptr_t)exam->label - sizeof head), sizeof head);
    bool constant = head.id < VMTAP_LABEL_FIRST_ID_;
    if (!head.length || head.length > VMTAP_LABEL_BYTES_ || head.id >= vmt_next_label_id ||
        (constant ? head.kind >= VMT_KIND_NATIVE : head.kind != VMT_KIND_FUNCTION))
        return;
    /* A place ends with a NUL that the length counts. */
    vmt_guarded_copy(&last, exam->label + head.length - 1, 1);
    if (last)
        vmt_guarded_copy(&last, exam->label + head.length, 1);
    if (last)
        return;
    if (!constant)
        vmt_guarded_copy(&function, vmtap_label_block_of_(exam->label), sizeof function);
    exam->freed = function == &freed_mark;
    exam->id = head.id;
}

uint64_t vmt_label_judge(struct vmt_finding *finding, const char *label, const char *whose)
{
    struct examination exam = {.label = label};
    if (label)
        vmt_guarded(examine, &exam);
    if (!label)
        return vmt_fault(finding, VMT_RULE_LABEL, "%s is NULL, and not a label", whose);
    if (!exam.id)
        return vmt_fault(finding, VMT_RULE_LABEL,
                         "%s, \"%s\", is a plain string and not a label, or was freed long ago",
                         whose, vmt_quote(label).text);
    if (exam.freed)
        return vmt_fault(finding, VMT_RULE_LABEL_LIFE, "%s, \"%s\", has been freed", whose,
                         vmt_quote(label).text);
    return exam.id;
}

/* Only the first such fault of a process is told, as only the first of a context is. */
static void tell_once(const struct vmt_finding *finding)
{
    static atomic_flag told = ATOMIC_FLAG_INIT;
    char where[64];
    snprintf(where, sizeof where, "in process %ld", (long)getpid());
    if (!atomic_flag_test_and_set(&told))
        vmt_finding_tell(finding, where, NULL);
}

static const char *_Atomic *retired_ring(void)
{
    static const char *_Atomic *_Atomic ring;
    const char *_Atomic *none = NULL;
    if (!ring) {
        const char *_Atomic *made = calloc(RETIRED_KEPT, sizeof *made);
        if (!atomic_compare_exchange_strong(&ring, &none, made))
            free((void *)made);
    }
    return ring;
}

void vmt_label_retire(const char *label)
{
    static atomic_size_t retired;
    struct vmt_finding finding;
    if (!label)
        return;
    int saved = errno;
    finding.event = (struct vmt_checked_event){.type = VMT_ON_LABEL_FREE, .name = label};
    finding.failed = false;
    uint64_t id = vmt_label_judge(&finding, label, "the label to free");
    if (!id) {
        tell_once(&finding);
    } else if (id >= VMTAP_LABEL_FIRST_ID_) {
        const char *_Atomic *ring = retired_ring();
        vmtap_label_block_of_(label)->function = &freed_mark;
        vmtap_label_destroy_(ring ? atomic_exchange(&ring[retired++ % RETIRED_KEPT], label)
                                  : label);
    }
    errno = saved;
}
