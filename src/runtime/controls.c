/* The entry points of <vmtap/control.h>. The host's callbacks run here, before and after the lock.
 */
#include "format/options.h"
#include "runtime/context/execution.h"
#include "runtime/control/process.h"
#include "runtime/control/session.h"
#include "runtime/os/log.h"

enum control { START, STOP, PAUSE, RESUME, DUMP };

static int obey(enum control control, const void *argument)
{
    switch (control) {
    case START:
        return vmt_session_start(argument, false);
    case STOP:
        return vmt_session_stop_own();
    case DUMP:
        return vmt_session_dump(argument);
    default:
        return vmt_session_pause(control == PAUSE);
    }
}

static int control(enum control control, const void *argument)
{
    int saved = errno;
    bool begins = control == START || control == RESUME;
    if (vmt_ranks_held())
        return -EDEADLK;
    vmt_process_join();
    vmt_drive_follow();
    if (!begins)
        vmt_execution_poll(VMT_REFRESH_NOW);
    int result = obey(control, argument);
    vmt_execution_poll(begins ? VMT_REFRESH_NOW : VMT_NO_CALLBACKS);
    vmt_log_deliver();
    errno = saved;
    return result;
}

int vmtap_start(const struct vmtap_options *options)
{
    return control(START, options);
}

int vmtap_stop(void)
{
    return control(STOP, NULL);
}

int vmtap_pause(void)
{
    return control(PAUSE, NULL);
}

int vmtap_resume(void)
{
    return control(RESUME, NULL);
}

int vmtap_dump(const char *path)
{
    return control(DUMP, path);
}

void vmtap_attend(void)
{
    int saved = errno;
    if (vmt_drive_wants_attention())
        vmt_session_attend();
    errno = saved;
}

int vmtap_options_set(struct vmtap_options *options, const char *name, const char *text)
{
    return vmt_options_set(options, name, text);
}
