/* Fires sequences of probes that no well-behaved Lua program can. Its argument names one. */
#include <vmtap.h>

#include <pthread.h>
#include <stdio.h>
#include <time.h>

enum { MAIN = 1, FIRST, SECOND, THIRD };

static struct vmtap_context one;
static struct vmtap_context other;

/* Frame ids are depths, so they are reused at once; so are the addresses of labels. */
static void enter(struct vmtap_context *context, uint64_t thread, uint64_t depth, const char *name)
{
    const char *label = vmtap_label_new(name, NULL, 0);
    vmtap_function_entry(context, thread, depth, depth - 1, label);
    vmtap_label_free(label);
}

static void leave(struct vmtap_context *context, uint64_t thread, uint64_t depth)
{
    vmtap_function_return(context, thread, depth, depth - 1);
}

static void call(uint64_t thread, uint64_t depth, const char *name)
{
    enter(&one, thread, depth, name);
    leave(&one, thread, depth);
}

static void *call_from_another_os_thread(void *unused)
{
    vmtap_execute_begin(&one, MAIN, "moved");
    call(MAIN, 2, "moved");
    vmtap_execute_end(&one, MAIN, "moved");
    return unused;
}

static void threads(void)
{
    pthread_t os_thread;
    vmtap_thread_switch(&one, FIRST, MAIN, VMTAP_RESUMED);
    enter(&one, FIRST, 1, "first");
    vmtap_thread_switch(&one, SECOND, FIRST, VMTAP_RESUMED);
    enter(&one, SECOND, 1, "second");
    vmtap_thread_switch(&one, FIRST, SECOND, VMTAP_YIELDED);
    vmtap_thread_switch(&one, THIRD, FIRST, VMTAP_REPLACED);
    call(THIRD, 1, "replaced");
    call(MAIN, 2, "implied return");
    call(SECOND, 2, "implied resume");
    vmtap_thread_switch(&one, MAIN, SECOND, VMTAP_ENDED);
    vmtap_thread_switch(&one, SECOND, MAIN, VMTAP_RESUMED);
    call(SECOND, 2, "after its end");
    vmtap_thread_switch(&one, MAIN, SECOND, VMTAP_YIELDED);
    vmtap_thread_free(&one, FIRST);
    vmtap_thread_switch(&one, FIRST, MAIN, VMTAP_RESUMED);
    call(FIRST, 2, "after its free");
    vmtap_thread_switch(&one, MAIN, FIRST, VMTAP_YIELDED);

    vmtap_context_new(&other, MAIN, "other", NULL, 0);
    vmtap_execute_begin(&other, MAIN, "nested");
    enter(&other, MAIN, 1, "nested");
    leave(&other, MAIN, 1);
    vmtap_execute_end(&other, MAIN, "nested");
    vmtap_context_free(&other, MAIN);

    vmtap_execute_end(&one, MAIN, "events");
    if (pthread_create(&os_thread, NULL, call_from_another_os_thread, NULL) != 0)
        abort();
    pthread_join(os_thread, NULL);
    vmtap_execute_begin(&one, MAIN, "events");

    /* Frame 3 is gone, though a script without loops still holds it. */
    enter(&one, MAIN, 2, "catcher");
    enter(&one, MAIN, 3, "thrower");
    vmtap_function_unwind(&one, MAIN, 2);
    call(MAIN, 4, "orphan");
}

static void names(void)
{
    char name[200];
    call(MAIN, 2, "a\nb \"c\" \\n \033[31m \xf0\x9f\x90\x8c ], 12");
    for (int line = 1; line <= 2; line++) {
        snprintf(name, sizeof name, "%0185d (long.lua:%d)", 0, line);
        call(MAIN, 2, name);
    }
    for (int number = 0; number < 5000; number++) {
        snprintf(name, sizeof name, "f%d", number);
        call(MAIN, 2, name);
    }
}

static void depth(void)
{
    enum { DEEPEST = 3000 };
    for (uint64_t level = 2; level <= DEEPEST; level++)
        enter(&one, MAIN, level, "down");
    for (uint64_t level = DEEPEST; level > 2000; level--)
        leave(&one, MAIN, level);
    vmtap_function_unwind(&one, MAIN, 1500);
    for (uint64_t level = 1500; level > 1023; level--)
        leave(&one, MAIN, level);
    call(MAIN, 1024, "last shown");
    vmtap_function_unwind(&one, MAIN, 1);
    call(MAIN, 2, "back");
}

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void nap(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
}

/* `sleeper` and `inner` each run for one nap. It prints the most that each can have run. */
static void times(void)
{
    int64_t start = now();
    enter(&one, MAIN, 2, "sleeper");
    nap();
    vmtap_context_new(&other, MAIN, "other", NULL, 0);
    int64_t nested = now();
    vmtap_execute_begin(&other, MAIN, "nested");
    enter(&other, MAIN, 1, "inner");
    nap();
    leave(&other, MAIN, 1);
    vmtap_execute_end(&other, MAIN, "nested");
    nested = now() - nested;
    vmtap_execute_end(&one, MAIN, "events");
    nap();
    vmtap_execute_begin(&one, MAIN, "events");
    leave(&one, MAIN, 2);
    printf("sleeper %lld\ninner %lld\n", (long long)(now() - start - 400000000), (long long)nested);
    vmtap_context_free(&other, MAIN);
}

/*
 * Two pauses that overlap. The kernel maps 64 KiB around a touched page, so the reason lies apart.
 */
static void pauses(void)
{
    static const struct {
        char before[1 << 21], reason[16], after[1 << 21];
    } far = {.reason = "untouched"};
    vmtap_gc_begin(&one, MAIN, 1, far.reason, 0);
    vmtap_gc_begin(&one, MAIN, 2, "second", 0);
    vmtap_gc_phase_begin(&one, MAIN, 1, "mark", 0);
    vmtap_gc_phase_begin(&one, MAIN, 2, "mark", 0);
    vmtap_gc_phase_end(&one, MAIN, 1, "mark", 0);
    vmtap_gc_end(&one, MAIN, 1, far.reason, 0);
    vmtap_gc_phase_end(&one, MAIN, 2, "mark", 0);
    vmtap_gc_end(&one, MAIN, 2, "second", 0);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } sequences[] = {{"threads", threads},
                     {"names", names},
                     {"depth", depth},
                     {"times", times},
                     {"pauses", pauses}};
    for (size_t at = 0; argc == 2 && at < sizeof sequences / sizeof *sequences; at++) {
        if (strcmp(argv[1], sequences[at].name) != 0)
            continue;
        vmtap_context_new(&one, MAIN, "one", NULL, 0);
        vmtap_execute_begin(&one, MAIN, "events");
        enter(&one, MAIN, 1, "main");
        sequences[at].run();
        vmtap_function_unwind(&one, MAIN, 0);
        vmtap_execute_end(&one, MAIN, "events");
        vmtap_context_free(&one, MAIN);
        return 0;
    }
    fputs("usage: events SEQUENCE\n", stderr);
    return 2;
}
