/*
 * sandbox MODE: a host under a seccomp filter that kills on any call but those of ALLOWED, a list
 * of SYS_ numbers. MODE is an option of vmtap_options_set(), or "tracer".
 */
#include <vmtap.h>

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifndef ALLOWED
#define ALLOWED SYS_exit_group
#endif

static const unsigned allowed[] = {ALLOWED};

enum { CALLS = sizeof allowed / sizeof *allowed };

static struct vmtap_context context;
static const char *function;
static struct timespec long_wait = {.tv_nsec = 200000000};

static void install_filter(void)
{
    struct sock_filter code[2 * CALLS + 2] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0)};
    struct sock_filter *next = code + 1;
    for (size_t at = 0; at < CALLS; at++) {
        *next++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, allowed[at], 0, 1);
        *next++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    }
    *next = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){2 * CALLS + 2, code}) != 0)
        _exit(3);
}

/* Calls, a long wait for the timer to read the stack in, and each kind of record. */
static void *work(void *unused)
{
    vmtap_execute_begin(&context, 1, "run");
    for (uint64_t round = 1; round < 300000; round++) {
        vmtap_function_entry(&context, 1, 1, 0, function);
        if (round % 1000 == 0)
            vmtap_object_alloc(&context, 1, round * 16, 16, "thing");
        if (round == 1000)
            nanosleep(&long_wait, NULL);
        for (volatile int count = 0; count < 20;)
            count++;
        vmtap_function_return(&context, 1, 1, 0);
    }
    vmtap_code_load(&context, 1, 4096, 16, function);
    vmtap_counter_add(vmtap_counter_new(&context, "count"), 1);
    vmtap_mark(&context, 1, "mark", "");
    vmtap_execute_end(&context, 1, "run");
    return unused;
}

static int be_traced(void)
{
    vmtap_word_.bits.part.stack__publish = vmtap_word_.bits.part.counter__value = 1;
    work(NULL);
    vmtap_execute_begin(&context, 1, "run");
    vmtap_function_entry(&context, 1, 1, 0, function);
    return !context.stack || context.stack->depth != 1;
}

int main(int argc, char **argv)
{
    struct vmtap_options options = {.size = sizeof options, .path = "a.rec"};
    pthread_t thread;
    int status = 1;
    install_filter();
    function = vmtap_label_new("function", NULL, 0);
    vmtap_context_new(&context, 1, "sandbox", NULL, 0);
    if (argc < 3)
        return be_traced();
    /* A third argument says that the timer is expected to end the process. */
    long_wait.tv_sec = argc > 3 ? 30 : 0;
    if (vmtap_options_set(&options, argv[1], argv[2]) || vmtap_start(&options))
        return 1;
    work(NULL);
    if (fork() == 0) {
        work(NULL);
        /* A flight recorder writes at this signal; otherwise the keeper ends the child. */
        if (options.last_ns)
            raise(SIGTERM);
        pthread_create(&thread, NULL, work, NULL);
        pthread_exit(NULL);
    }
    wait(&status);
    return status != (options.last_ns ? SIGTERM : 0) || vmtap_pause() || vmtap_resume() ||
           vmtap_dump(options.last_ns ? "b.rec" : NULL);
}
