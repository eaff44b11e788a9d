/* vmtap dump: writes the flight recorder of a running process to a file. */
#include "record/record.h"

#include "attach/drive/flight.h"
#include "base/file.h"
#include "base/message.h"
#include "base/text.h"
#include "record/summary.h"

#include <signal.h>
#include <string.h>

static int write_file(struct vmt_target *target, struct vmt_record *status, const char *path)
{
    struct vmt_draft draft = {.path = path, .mode = VMT_PRIVATE};
    int failure = vmt_draft_open(&draft);
    if (failure)
        return failure;
    int error = vmt_writer_flush(&target->writer, fileno(draft.out), status, false);
    return vmt_draft_close(&draft,
                           error ? vmt_error("cannot write %s: %s", path, strerror(-error)) : 0);
}

int vmt_dump_process(pid_t pid, const char *asked)
{
    struct vmt_record status;
    struct vmt_target *target = vmt_read_flight(pid, &status);
    if (!target)
        return VMT_FAILURE;
    /* Not vmtap.rec, which is likely to be the process's own file. */
    char *path = asked ? vmt_format("%s", asked) : vmt_format("vmtap-%d.rec", (int)pid);
    signal(SIGXFSZ, SIG_IGN);
    int failure = write_file(target, &status, path);
    if (!failure)
        vmt_record_summary(&path, 1, 0);
    vmt_target_free(target);
    free(path);
    return failure;
}
