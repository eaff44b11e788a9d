/* Messages for the host's logger, which wait until a thread of the host's holds no lock of ours. */
#ifndef VMT_RUNTIME_OS_LOG_H
#define VMT_RUNTIME_OS_LOG_H

#include <stdatomic.h>
#include <stdbool.h>

/* On any thread, under any lock. Beyond a few that wait, messages are only counted. */
__attribute__((format(printf, 1, 2))) void vmt_log(const char *format, ...);

extern atomic_bool vmt_log_has_news;

static inline bool vmt_log_waits(void)
{
    return atomic_load_explicit(&vmt_log_has_news, memory_order_relaxed);
}

/* Calls the logger, unless a call of it is under way. */
void vmt_log_deliver(void);

/* In the child of a fork: the messages are the parent's to deliver. */
void vmt_log_forget(void);

#endif
