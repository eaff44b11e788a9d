#include "attach/calls.h"

#include "attach/stock.h"
#include "base/message.h"

#include <string.h>
#include <vmtap/control.h>

static int refuse(const char *who, const char *needer)
{
    return vmt_error(
        "%s has no probe for each call, so %s cannot work. These do: vmtap record, which "
        "samples, also with --alloc; vmtap stack; and the scripts gc, compiles, allocs, "
        "live, tasks and counters",
        who, needer);
}

/* An engine that only pushes a host's frames has no such probe either, but it generates no code. */
int vmt_need_calls(const struct vmt_probe_files *found, const char *needer)
{
    for (size_t at = 0; at < found->count; at++)
        if (vmt_probe_sites(&found->files[at], "function__entry") ||
            !vmt_probe_sites(&found->files[at], "code__load"))
            return 0;
    return found->count ? refuse(found->files[0].name, needer) : 0;
}

int vmt_need_calls_of_process(pid_t pid, const char *needer)
{
    struct vmt_probe_files found = {0};
    int status = vmt_probes_of_process(pid, "vmtap", &found) ? 0 : vmt_need_calls(&found, needer);
    vmt_probe_files_free(&found);
    return status;
}

int vmt_need_calls_of_program(const char *path, bool replaced, const char *needer)
{
    struct vmt_probe_files found = {0};
    if (replaced && strcmp(vmt_stock_in_program(path).title, "LuaJIT") == 0)
        return refuse("LuaJIT", needer);
    int status = vmt_probes_of_file(path, "vmtap", &found) ? 0 : vmt_need_calls(&found, needer);
    vmt_probe_files_free(&found);
    return status;
}

const char *vmt_option_needing_calls(uint64_t flags)
{
    if (flags & VMTAP_TRACE)
        return "--trace";
    if (flags & VMTAP_NATIVE)
        return "--native";
    return flags & VMTAP_LINES ? "--lines" : NULL;
}
