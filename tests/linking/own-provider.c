/* An engine with a provider of its own, before or after <vmtap.h>, with semaphores or without. */
#ifdef VMTAP_FIRST
#include <vmtap.h>
#endif

#ifdef SEMAPHORES
#define _SDT_HAS_SEMAPHORES 1
#endif
#include <sys/sdt.h>

#ifndef VMTAP_FIRST
#include <vmtap.h>
#endif

#ifdef SEMAPHORES
volatile unsigned short own_event_semaphore __attribute__((section(".probes")));
#define OWN_ENABLED() own_event_semaphore
#else
#define OWN_ENABLED() 1
#endif

int main(void)
{
    for (volatile int i = 0; i < 5; i++) {
        if (OWN_ENABLED())
            STAP_PROBE1(own, event, 3);
        if (VMTAP_MARK_ENABLED())
            VMTAP_MARK(1, 2, "name", "text");
    }
    return 0;
}
