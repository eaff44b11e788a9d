/* What hosts do and Lua cannot. Each is a C function of Lua's that uses no argument. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define KILL_ON(call)                                                                              \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),                                               \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)

int jail(void *lua), filter(void *lua), mild_filter(void *lua), split(void *lua),
    become_cat(void *lua), drop_root(void *lua);

static int must(int result)
{
    if (result != 0)
        abort();
    return 0;
}

static int install(struct sock_filter *rules, size_t count)
{
    struct sock_fprog program = {(unsigned short)count, rules};
    must(prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL));
    return must(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
}

int jail(void *lua)
{
    (void)lua;
    return must(chroot("jail") || chdir("/"));
}

/* From here on, a thread, a file or a signal's handler is the end of the process. */
int filter(void *lua)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        KILL_ON(SYS_clone),
        KILL_ON(SYS_clone3),
        KILL_ON(SYS_openat),
#ifdef SYS_open
        KILL_ON(SYS_open),
#endif
        KILL_ON(SYS_pipe2),
        KILL_ON(SYS_process_vm_readv),
        KILL_ON(SYS_rt_sigaction),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    (void)lua;
    return install(rules, sizeof rules / sizeof *rules);
}

int mild_filter(void *lua)
{
    (void)lua;
    return install(&(struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW), 1);
}

/* The child knows itself by $CHILD. */
int split(void *lua)
{
    (void)lua;
    signal(SIGCHLD, SIG_IGN);
    return fork() == 0 ? must(setenv("CHILD", "1", 1)) : 0;
}

int become_cat(void *lua)
{
    (void)lua;
    return must(execlp("cat", "cat", (char *)NULL));
}

int drop_root(void *lua)
{
    (void)lua;
    return must(setgid(65534) || setuid(65534));
}
