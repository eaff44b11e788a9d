#include "attach/privilege.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef VMT_LINUX

/* The numbers of <linux/capability.h>, which musl systems often lack. */
enum { SYS_PTRACE = 19, SYS_ADMIN = 21, PERFMON = 38, BPF = 39 };
#define BIT(capability) (UINT64_C(1) << (capability))

static const struct {
    enum vmt_need need;
    uint64_t any_of;
    const char *name;
} capabilities[] = {
    {VMT_NEED_BPF, BIT(BPF) | BIT(SYS_ADMIN), "CAP_BPF"},
    {VMT_NEED_PERFMON, BIT(PERFMON) | BIT(SYS_ADMIN), "CAP_PERFMON"},
    {VMT_NEED_PTRACE, BIT(SYS_PTRACE), "CAP_SYS_PTRACE"},
    {VMT_NEED_ADMIN, BIT(SYS_ADMIN), "CAP_SYS_ADMIN"},
};

static uint64_t effective_capabilities(void)
{
    static const char field[] = "CapEff:";
    uint64_t set = geteuid() == 0 ? UINT64_MAX : 0;
    char line[256];
    FILE *status = fopen("/proc/self/status", "re");
    if (!status)
        return set;
    while (fgets(line, sizeof line, status))
        if (!strncmp(line, field, sizeof field - 1))
            set = strtoull(line + sizeof field - 1, NULL, 16);
    fclose(status);
    return set;
}

const char *vmt_missing_capabilities(unsigned needs)
{
    static char text[96];
    uint64_t effective = effective_capabilities();
    size_t length = 0;
    for (size_t at = 0; at < sizeof capabilities / sizeof capabilities[0]; at++)
        if ((needs & capabilities[at].need) && !(effective & capabilities[at].any_of))
            length += (size_t)snprintf(text + length, sizeof text - length, "%s%s",
                                       length ? " and " : "", capabilities[at].name);
    return length ? text : NULL;
}

#else

const char *vmt_missing_capabilities(unsigned needs)
{
    return needs && geteuid() != 0 ? "root" : NULL;
}

#endif
