#include "runtime/context/os_thread.h"

#include "runtime/os/thread.h"

_Thread_local struct vmt_os_thread vmt_this_thread;

void vmt_os_thread_identify(struct vmt_os_thread *thread)
{
    thread->id = vmt_os_thread_id();
#ifdef HAVE_PTHREAD_GETCPUCLOCKID
    thread->has_cpu_clock = pthread_getcpuclockid(pthread_self(), &thread->cpu_clock) == 0;
#endif
}
