#include "attach/confine.h"

#ifdef VMT_LINUX

#include <dirent.h>
#include <errno.h>
#include <grp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { NOBODY = 65534 };

static bool close_others(const struct vmt_space *space, int output)
{
    DIR *open_ones = opendir("/proc/self/fd");
    if (!open_ones)
        return false;
    for (const struct dirent *entry; (entry = readdir(open_ones));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (entry->d_name[0] != '.' && descriptor != output && descriptor != dirfd(open_ones) &&
            !vmt_space_reads_through(space, descriptor))
            close(descriptor);
    }
    closedir(open_ones);
    return true;
}

static bool drop_privilege(void)
{
    /* The layouts of <linux/capability.h>, which musl systems often lack. */
    uint32_t header[] = {0x20080522, 0};
    uint32_t no_capabilities[6] = {0};
    /* A user namespace may have no other user; its root is then one without capabilities. */
    if (geteuid() == 0) {
        (void)setgroups(0, NULL);
        if (setgid(NOBODY) == 0 && setuid(NOBODY) != 0 && errno != EINVAL && errno != EPERM)
            return false;
    }
    return syscall(SYS_capset, header, no_capabilities) == 0 &&
           prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0 && prctl(PR_SET_DUMPABLE, 0L) == 0;
}

#if __has_include(<linux/seccomp.h>) && defined(__LP64__) &&                                       \
    (defined(__x86_64__) || defined(__aarch64__))

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>

#ifdef __x86_64__
#define ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define ARCHITECTURE AUDIT_ARCH_AARCH64
#endif
#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define REFUSE BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)
#define ALLOW(call)                                                                                \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1),                                         \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static bool forbid_calls(void)
{
    struct sock_filter rules[] = {
        LOAD(arch),      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ARCHITECTURE, 1, 0),
        REFUSE,          LOAD(nr),
        ALLOW(pread64),  ALLOW(write),
        ALLOW(brk),      ALLOW(mmap),
        ALLOW(munmap),   ALLOW(mremap),
        ALLOW(mprotect), ALLOW(madvise),
        ALLOW(exit),     ALLOW(exit_group),
        REFUSE};
    struct sock_fprog program = {sizeof rules / sizeof *rules, rules};
    /* EINVAL is from a kernel without filters. */
    return prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &program) == 0 || errno == EINVAL;
}

#else

static bool forbid_calls(void)
{
    return true;
}

#endif

bool vmt_confine(const struct vmt_space *space, int output)
{
    /* This fails only where the limit is lower already. */
    (void)setrlimit(RLIMIT_CPU,
                    &(struct rlimit){VMT_CONFINED_CPU_SECONDS, VMT_CONFINED_CPU_SECONDS});
    return close_others(space, output) && drop_privilege() &&
           prctl(PR_SET_PDEATHSIG, (long)SIGKILL) == 0 && forbid_calls();
}

#else

bool vmt_confine(const struct vmt_space *space, int output)
{
    (void)space, (void)output;
    return false;
}

#endif
