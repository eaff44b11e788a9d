#include "runtime/record/perf_map.h"

#include "runtime/os/file.h"
#include "runtime/os/log.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>
#include <vmtap/label.h>

static atomic_bool enabled;

void vmt_perf_map_enable(void)
{
    enabled = true;
}

/* The name is fixed by perf and lies in a shared folder, so only a file of our own is written. */
void vmt_perf_map_add(pid_t *mapped_by, uint64_t address, uint64_t bytes, const char *label)
{
    char path[64];
    char line[64 + VMTAP_LABEL_MAX];
    if (!enabled || *mapped_by == getpid())
        return;
    *mapped_by = getpid();
    snprintf(path, sizeof path, "/tmp/perf-%ld.map", (long)*mapped_by);
    int length = snprintf(line, sizeof line, "%" PRIx64 " %" PRIx64 " %.*s\n", address, bytes,
                          VMTAP_LABEL_MAX, label);
    for (int at = 0; at < length - 1; at++)
        if ((unsigned char)line[at] < ' ')
            line[at] = '?';
    if (!vmt_append(path, line, (size_t)length, true))
        vmt_log("cannot write %s", path);
}
