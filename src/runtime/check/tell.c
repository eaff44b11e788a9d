#include "runtime/check/tell.h"

#include "runtime/os/log.h"

#include <stdio.h>
#include <unistd.h>

void vmt_finding_tell(const struct vmt_finding *finding, const char *where,
                      const struct vmt_told_stack *stack)
{
    /* A host may exit from inside the engine when it fails. Only its parent learns of that. */
    char verb[32] = "fault";
    if (finding->event.type == VMT_ON_EXIT && finding->rule == VMT_RULE_SPAN_ENDS)
        snprintf(verb, sizeof verb, "doubt %ld", (long)getppid());
    if (!vmt_journal_add(verb, vmt_finding_word(finding, where, stack).text))
        vmt_log("%s", finding->sentence);
}
