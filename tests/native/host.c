/* host SCENARIO: an engine of a few lines, in a program that is hard on a signal sampler. */
#include <vmtap.h>

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define REQUIRE(test) ((test) ? (void)0 : refuse(#test, __LINE__))

enum { THREAD = 1, MILLISECOND = 1000000 };

static struct vmtap_context context;
static const char *outer, *inner;
static const struct vmtap_options options = {.size = sizeof options,
                                             .path = "host.rec",
                                             .flags = VMTAP_NATIVE,
                                             .interval_ns = MILLISECOND / 10};
static atomic_int urgent;
static atomic_bool done;

static void refuse(const char *test, int line)
{
    fprintf(stderr, "host.c:%d: not so: %s\n", line, test);
    _exit(1);
}

static int64_t cpu_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 * MILLISECOND + now.tv_nsec;
}

__attribute__((noinline)) static void burn(int64_t time)
{
    for (int64_t end = cpu_time() + time; cpu_time() < end;)
        for (volatile int count = 0; count < 2000;)
            count++;
}

/* A call whose parent is the frame before it. */
__attribute__((noinline)) static void call(const char *label, uint64_t frame, int64_t time)
{
    vmtap_function_entry(&context, THREAD, frame, frame - 1, label);
    burn(time);
    vmtap_function_return(&context, THREAD, frame, frame - 1);
}

static void execute(int64_t time)
{
    vmtap_execute_begin(&context, THREAD, "host");
    call(inner, 1, time);
    vmtap_execute_end(&context, THREAD, "host");
}

static void on_urgent(int number)
{
    sigset_t mask;
    pthread_sigmask(SIG_SETMASK, NULL, &mask);
    urgent += sigismember(&mask, number) && !sigismember(&mask, SIGTERM) ? 1 : 1000;
}

static void set_handler(void (*handler)(int))
{
    REQUIRE(sigaction(SIGURG, &(struct sigaction){.sa_handler = handler}, NULL) == 0);
}

static bool handler_is(void (*handler)(int))
{
    struct sigaction present;
    return sigaction(SIGURG, NULL, &present) == 0 && present.sa_handler == handler;
}

static void mask_urgent(int how)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGURG);
    pthread_sigmask(how, &set, NULL);
}

static void own_handler(void)
{
    set_handler(on_urgent);
    REQUIRE(vmtap_start(&options) == 0);
    for (int sent = 1; sent <= 20; sent++) {
        execute(2 * MILLISECOND);
        kill(getpid(), SIGURG);
        REQUIRE(urgent == sent);
    }
    REQUIRE(vmtap_stop() == 0 && handler_is(on_urgent));
    execute(2 * MILLISECOND);
    REQUIRE(urgent == 20);
}

static void later_handler(void)
{
    REQUIRE(vmtap_start(&options) == 0);
    set_handler(on_urgent);
    execute(100 * MILLISECOND);
    vmtap_execute_begin(&context, THREAD, "host");
    REQUIRE(vmtap_stop() == 0 && handler_is(on_urgent) && urgent <= 1);
    vmtap_execute_end(&context, THREAD, "host");
}

static void reset_handler(void)
{
    REQUIRE(vmtap_start(&options) == 0);
    set_handler(SIG_DFL);
    while (handler_is(SIG_DFL))
        execute(10 * MILLISECOND);
    execute(50 * MILLISECOND);
}

/* The signal that is pending at the end must not reach the host's handler. */
static void blocked(void)
{
    set_handler(on_urgent);
    mask_urgent(SIG_BLOCK);
    REQUIRE(vmtap_start(&options) == 0);
    execute(100 * MILLISECOND);
    vmtap_execute_begin(&context, THREAD, "host");
    REQUIRE(vmtap_stop() == 0);
    vmtap_execute_end(&context, THREAD, "host");
    mask_urgent(SIG_UNBLOCK);
    REQUIRE(urgent == 0);
}

static void briefly_blocked(void)
{
    REQUIRE(vmtap_start(&options) == 0);
    vmtap_execute_begin(&context, THREAD, "host");
    for (int round = 0; round < 20; round++) {
        mask_urgent(SIG_BLOCK);
        call(inner, 1, 2 * MILLISECOND);
        mask_urgent(SIG_UNBLOCK);
    }
    vmtap_execute_end(&context, THREAD, "host");
}

/* Once the sampler has found the context idle, it sends nothing. */
static void idle(void)
{
    REQUIRE(vmtap_start(&options) == 0);
    execute(5 * MILLISECOND);
    int interrupted = 0;
    for (int round = 0; round < 50; round++)
        interrupted += nanosleep(&(struct timespec){.tv_nsec = MILLISECOND}, NULL) != 0;
    REQUIRE(interrupted < 25);
}

/* The first child records; the others call exec or _exit with signals in the air. */
static void forks(void)
{
    REQUIRE(vmtap_start(&options) == 0);
    vmtap_execute_begin(&context, THREAD, "host");
    vmtap_function_entry(&context, THREAD, 1, 0, outer);
    for (int round = 0; round < 1000; round++) {
        int status;
        pid_t child = fork();
        if (child == 0 && round % 100 == 0)
            call(inner, 2, round ? MILLISECOND : 30 * MILLISECOND);
        if (child == 0 && round == 0)
            _exit(vmtap_stop() != 0 || printf("%d\n", (int)getpid()) < 0 || fflush(stdout) != 0);
        if (child == 0 && round % 100 == 0)
            execlp("sleep", "sleep", "0.01", (char *)NULL);
        if (child == 0)
            _exit(round % 100 == 0);
        REQUIRE(child > 0 && waitpid(child, &status, 0) == child && status == 0);
    }
    vmtap_function_return(&context, THREAD, 1, 0);
    vmtap_execute_end(&context, THREAD, "host");
}

static void *run_until_done(void *unused)
{
    while (!done) {
        execute(MILLISECOND / 50);
        nanosleep(&(struct timespec){.tv_nsec = 1}, NULL);
    }
    return unused;
}

static long count_lines(const char *path)
{
    FILE *file = fopen(path, "r");
    long lines = 0;
    for (int byte; file && (byte = getc(file)) != EOF;)
        lines += byte == '\n';
    if (file)
        fclose(file);
    return lines;
}

static void cycle(long count)
{
    struct vmtap_options unwritten = options;
    unwritten.path = "/dev/null";
    pthread_t engine;
    set_handler(on_urgent);
    for (long round = 0; round < count; round++) {
        if (round == count / 2)
            REQUIRE(pthread_create(&engine, NULL, run_until_done, NULL) == 0);
        REQUIRE(vmtap_start(&unwritten) == 0);
        if (round < count / 2)
            execute(MILLISECOND / 50);
        REQUIRE(vmtap_stop() == 0);
    }
    done = true;
    pthread_join(engine, NULL);
    REQUIRE(handler_is(on_urgent) && urgent == 0);
    REQUIRE(count_lines("/proc/self/timers") == 0 && count_lines("/proc/self/maps") < count / 4);
}

static void cycles(void)
{
    cycle(10000);
}

static void *run_once(void *unused)
{
    execute(5 * MILLISECOND);
    return unused;
}

static void moves(void)
{
    REQUIRE(vmtap_start(&options) == 0);
    for (int round = 0; round < 10; round++) {
        pthread_t thread;
        REQUIRE(pthread_create(&thread, NULL, run_once, NULL) == 0);
        pthread_join(thread, NULL);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"own-handler", own_handler},
                     {"later-handler", later_handler},
                     {"reset-handler", reset_handler},
                     {"blocked", blocked},
                     {"briefly-blocked", briefly_blocked},
                     {"idle", idle},
                     {"forks", forks},
                     {"cycles", cycles},
                     {"moves", moves}};
    size_t at = 0;
    while (argc == 2 && at < sizeof scenarios / sizeof *scenarios &&
           strcmp(scenarios[at].name, argv[1]) != 0)
        at++;
    REQUIRE(argc == 2 && at < sizeof scenarios / sizeof *scenarios);
    outer = vmtap_label_new("outer", NULL, 0);
    inner = vmtap_label_new("inner", NULL, 0);
    vmtap_context_new(&context, THREAD, "host", NULL, 0);
    scenarios[at].run();
    vmtap_context_free(&context, THREAD);
    vmtap_label_free(outer);
    vmtap_label_free(inner);
    return 0;
}
