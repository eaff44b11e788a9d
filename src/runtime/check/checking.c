#include "runtime/check/checking.h"

#include "runtime/os/journal.h"
#include "runtime/os/proc.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

bool vmt_checking;

static void read_variable(void)
{
    const char *text = vmt_getenv("VMTAP_CHECK");
    vmt_checking = text && strcmp(text, "1") == 0;
    /* A label may be at fault before there is any context. */
    if (vmt_checking)
        vmt_journal_read_environment();
}

__attribute__((constructor)) void vmt_checking_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved = errno;
    pthread_once(&once, read_variable);
    errno = saved;
}
