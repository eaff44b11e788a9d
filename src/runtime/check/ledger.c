#include "runtime/check/ledger.h"

#include <inttypes.h>

/* The subkeys. An object's value is its size plus 1. */
enum { LIVE_OBJECT, LIVE_CODE };

/* One context may schedule a task and another run it. The value is the scheduler's number. */
static struct vmt_pairs waiting_tasks;

static bool note_live(struct vmt_ledger *ledger, struct vmt_finding *finding, uint64_t key,
                      uint64_t sort, uint64_t value)
{
    return vmt_pairs_put(&ledger->live, key, sort, value ? value : UINT64_MAX) ||
           vmt_fault_no_room(finding);
}

static bool place_object(struct vmt_ledger *ledger, struct vmt_finding *finding, uint64_t address,
                         uint64_t value)
{
    uint64_t there = ledger->frees ? vmt_pairs_get(&ledger->live, address, LIVE_OBJECT) : 0;
    if (there)
        return vmt_fault(finding, VMT_RULE_OBJECT_FREED,
                         "an object takes the address %#" PRIx64 " of one of %" PRIu64
                         " bytes that was never freed",
                         address, there - 1);
    return !address || note_live(ledger, finding, address, LIVE_OBJECT, value);
}

static bool follow_object(struct vmt_ledger *ledger, struct vmt_finding *finding, bool late)
{
    const struct vmt_checked_event *event = &finding->event;
    bool moves = event->type == VMTAP_ON_MOVE_;
    uint64_t value = vmt_pairs_take(&ledger->live, event->first, LIVE_OBJECT);
    ledger->frees |= !moves;
    if (!value)
        return late || !event->first ||
               vmt_fault(finding, VMT_RULE_OBJECT_KNOWN,
                         "an object is %s that was never allocated, or was freed or moved already",
                         moves ? "moved" : "freed");
    if (moves)
        return place_object(ledger, finding, event->second, value);
    /* 0 is from an engine that does not know the size any more. */
    return !event->second || event->second == value - 1 ||
           vmt_fault(finding, VMT_RULE_OBJECT_SIZE,
                     "an object of %" PRIu64 " bytes is freed as one of %" PRIu64, value - 1,
                     event->second);
}

/* The id of another context's task may be free again, since a freed context cancels none. */
static bool schedule_task(struct vmt_ledger *ledger, struct vmt_finding *finding)
{
    static uint64_t numbered;
    const struct vmt_checked_event *event = &finding->event;
    if (!ledger->number)
        ledger->number = ++numbered;
    if (vmt_pairs_take(&waiting_tasks, event->first, 0) == ledger->number)
        return vmt_fault(finding, VMT_RULE_TASK,
                         "the task \"%s\" is scheduled with the id of one that still waits",
                         vmt_quote(event->name).text);
    return vmt_pairs_put(&waiting_tasks, event->first, 0, ledger->number) ||
           vmt_fault_no_room(finding);
}

bool vmt_ledger_follow(struct vmt_ledger *ledger, struct vmt_finding *finding, bool late)
{
    const struct vmt_checked_event *event = &finding->event;
    switch (event->type) {
    case VMTAP_ON_ALLOC_:
        return place_object(ledger, finding, event->first, event->second + 1);
    case VMTAP_ON_FREE_:
    case VMTAP_ON_MOVE_:
        return follow_object(ledger, finding, late);
    case VMTAP_ON_CODE_LOAD_:
        return note_live(ledger, finding, event->first, LIVE_CODE, 1);
    case VMTAP_ON_CODE_UNLOAD_:
        return vmt_pairs_take(&ledger->live, event->first, LIVE_CODE) || late ||
               vmt_fault(finding, VMT_RULE_CODE, "code is unloaded that was never loaded");
    case VMTAP_ON_TASK_SCHEDULE_:
        return schedule_task(ledger, finding);
    case VMTAP_ON_TASK_BEGIN_:
    case VMTAP_ON_TASK_CANCEL_:
        vmt_pairs_take(&waiting_tasks, event->first, 0);
        return true;
    default:
        return true;
    }
}
