#include "engine.h"

/* One semaphore of each kind: a variable of its own, and a part of the word. */
void fire_guarded(struct vmtap_context *context)
{
    for (volatile int i = 0; i < 7; i++)
        if (VMTAP_MARK_ENABLED())
            vmtap_mark(context, 1, "guarded", "text");
    for (volatile int i = 0; i < 3; i++)
        if (VMTAP_STACK_PUBLISH_ENABLED())
            VMTAP_STACK_PUBLISH(VMTAP_ID(context), 77, 0);
}

/* For the linker to discard. */
void never_called(struct vmtap_context *context)
{
    vmtap_mark(context, 1, "dead", "text");
}
