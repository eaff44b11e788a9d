/* Waits for a tracer in loops with no calls, where a compiler may test a semaphore only once. */
#include <vmtap.h>

#include <stdio.h>

int main(void)
{
    static struct vmtap_context context;
    puts("spinning");
    fflush(stdout);
    while (!VMTAP_MARK_ENABLED())
        continue;
    while (!VMTAP_STACK_FRAME_ENABLED())
        continue;
    while (!vmtap_objects_wanted(&context))
        continue;
    VMTAP_MARK(1, 2, "name", "text");
    VMTAP_STACK_FRAME(1, 2, 3, 0, vmtap_label_unknown());
    VMTAP_OBJECT_ALLOC(1, 2, 3, 4, "kind");
    return 0;
}
