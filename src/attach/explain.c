#include "attach/explain.h"

#include "attach/operands.h"
#include "attach/privilege.h"
#include "attach/served.h"
#include "base/message.h"
#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    const char *arguments;
} declared[] = {
#include "probe_arguments.h"
};

enum { DECLARED = sizeof declared / sizeof declared[0] };

/* Its line in probes.d, or DECLARED. */
static size_t declaration(const struct vmt_site *site)
{
    size_t at = strcmp(site->provider, "vmtap") == 0 ? 0 : DECLARED;
    while (at < DECLARED && strcmp(declared[at].name, site->name) != 0)
        at++;
    return at;
}

static int compare_probes(const struct vmt_site *left, const struct vmt_site *right)
{
    int order = (int)declaration(left) - (int)declaration(right);
    if (!order)
        order = strcmp(left->provider, right->provider);
    return order ? order : strcmp(left->name, right->name);
}

static int compare_sites(const void *left, const void *right)
{
    const struct vmt_site *one = left;
    const struct vmt_site *other = right;
    int order = compare_probes(one, other);
    return order ? order : (one->address > other->address) - (one->address < other->address);
}

static void show_probe(const struct vmt_site *sites, size_t count, bool verbose)
{
    enum { NAME_COLUMNS = 24 };
    size_t width = strlen(sites->provider) + 1 + strlen(sites->name);
    size_t at = declaration(sites);
    fputs("  ", stdout);
    vmt_write_text(stdout, VMT_AS_TERMINAL, sites->provider);
    putchar(':');
    vmt_write_text(stdout, VMT_AS_TERMINAL, sites->name);
    printf("%*s %5zu  ", width < NAME_COLUMNS ? (int)(NAME_COLUMNS - width) : 0, "", count);
    vmt_write_text(stdout, VMT_AS_TERMINAL,
                   at < DECLARED ? declared[at].arguments : sites->operands);
    putchar('\n');
    for (at = 0; verbose && at < count; at++) {
        printf("      at 0x%" PRIx64 ", semaphore 0x%" PRIx64 ": ", sites[at].address,
               sites[at].semaphore);
        vmt_write_text(stdout, VMT_AS_TERMINAL, sites[at].operands);
        putchar('\n');
    }
}

void vmt_check_operands(const struct vmt_probe_file *file)
{
#if defined(__x86_64__) || defined(__i386__) || defined(__aarch64__)
    for (size_t at = 0; at < file->site_count; at++) {
        const struct vmt_site *site = &file->sites[at];
        size_t length;
        const char *operand = vmt_unreadable_operand(site->operands, &length);
        if (operand)
            vmt_note("warning: libbpf or bpftrace cannot read the operand %.*s of %s at 0x%" PRIx64
                     " in %s; pass that argument in a register",
                     (int)length, operand, site->name, site->address, file->name);
    }
#else
    (void)file;
#endif
}

static void show_file(struct vmt_probe_file *file, bool verbose)
{
    qsort(file->sites, file->site_count, sizeof *file->sites, compare_sites);
    vmt_write_text(stdout, VMT_AS_TERMINAL, file->name);
    if (strcmp(file->name, file->path) != 0) {
        fputs(", reached as ", stdout);
        vmt_write_text(stdout, VMT_AS_TERMINAL, file->path);
    }
    printf("\n  %-24s %5s  %s\n", "PROBE", "SITES", "ARGUMENTS");
    for (size_t first = 0, next = 0; first < file->site_count; first = next) {
        while (next < file->site_count && !compare_probes(&file->sites[first], &file->sites[next]))
            next++;
        show_probe(&file->sites[first], next - first, verbose);
    }
    vmt_check_operands(file);
}

static int lacking(const char *what)
{
    return vmt_error("this build cannot find probes in %s libelf when vmtap is configured", what);
}

int vmt_explain_no_probes(pid_t pid, const char *provider)
{
    char *advice = vmt_advice_for_process(pid);
    if (advice)
        vmt_error("%s", advice);
    else
        vmt_error("process %d has no %s probes in its executable or libraries; it needs an "
                  "engine built with <vmtap.h>, such as vmtap-lua, or one from vmtap run",
                  (int)pid, provider ? provider : "USDT");
    free(advice);
    return VMT_FAILURE;
}

int vmt_find_probes(pid_t pid, const char *provider, struct vmt_probe_files *found)
{
    int error = vmt_probes_of_process(pid, provider, found);
    if (error == -ENOTSUP)
        return lacking("a process: that takes Linux, and");
    if (error == -ESRCH)
        return vmt_error("there is no running process %d; check the id with ps", (int)pid);
    if (error == -EACCES || error == -EPERM) {
        const char *missing = vmt_missing_capabilities(VMT_NEED_PTRACE);
        return vmt_error("cannot look into process %d without %s: run this with sudo", (int)pid,
                         missing ? missing : "permission to trace it");
    }
    if (error)
        return vmt_error("cannot look into process %d: %s", (int)pid, strerror(-error));
    if (found->unreadable)
        vmt_note("could not read %zu of the files that process %d has mapped; root can",
                 found->unreadable, (int)pid);
    return found->count ? 0 : vmt_explain_no_probes(pid, provider);
}

static int find_in_file(const char *path, const char *provider, struct vmt_probe_files *found)
{
    size_t before = found->count;
    int error = vmt_probes_of_file(path, provider, found);
    if (error == -ENOTSUP)
        return lacking("a file: that takes");
    if (error == -ENOEXEC)
        return vmt_error("%s is not an ELF file; if it starts an engine, run it and try -p PID",
                         path);
    if (error)
        return vmt_error("cannot read %s: %s", path, strerror(-error));
    if (found->count == before)
        return vmt_error("%s has no %s probes; its probes may be in a library: try -p PID", path,
                         provider ? provider : "USDT");
    return 0;
}

int vmt_list_probes(pid_t pid, char *const *paths, const char *provider, bool verbose)
{
    struct vmt_probe_files found = {0};
    int status = pid ? vmt_find_probes(pid, provider, &found) : 0;
    for (; *paths; paths++)
        status |= find_in_file(*paths, provider, &found);
    for (size_t at = 0; at < found.count; at++) {
        if (at > 0)
            putchar('\n');
        show_file(&found.files[at], verbose);
    }
    vmt_probe_files_free(&found);
    return status;
}
