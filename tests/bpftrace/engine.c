/* A scripted engine, for events that no real one produces on demand: engine SCENE [COUNT] */
#include <vmtap.h>

#include <fcntl.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define ONE_SITE static __attribute__((noinline))

static struct vmtap_context first;
static struct vmtap_context second;

ONE_SITE void enter(struct vmtap_context *context, uint64_t thread, uint64_t frame,
                    const char *label)
{
    vmtap_function_entry(context, thread, frame, frame - 1, label);
}

ONE_SITE void leave(struct vmtap_context *context, uint64_t thread, uint64_t frame)
{
    vmtap_function_return(context, thread, frame, frame - 1);
}

ONE_SITE void change(uint64_t thread, uint64_t previous, enum vmtap_switch reason)
{
    vmtap_thread_switch(&first, thread, previous, reason);
}

static void call(uint64_t thread, uint64_t frame, const char *name, const char *file, int line)
{
    const char *label = vmtap_label_new(name, file, line);
    enter(&first, thread, frame, label);
    leave(&first, thread, frame);
    vmtap_label_free(label);
}

static void sleep_for(long milliseconds)
{
    nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL);
}

static void names(void)
{
    static const char untouched[3 * 4096] = {[4096] = 'c', 'o', 'l', 'd'};
    char name[160];
    call(1, 2, "a;b\n\nc\"</script>\033[0m \xf0\x9f\x98\x80 \xff]: 7\n12", NULL, 0);
    call(1, 2, "ends in 12", NULL, 0);
    memset(name, 'x', 150);
    name[150] = '\0';
    call(1, 2, name, "long", 1);
    call(1, 2, name, "long", 2);
    for (int at = 0; at < 100; at++) {
        snprintf(name, sizeof name, "reused%d", at);
        call(1, 2, name, NULL, 0);
    }
    vmtap_compile_begin(&first, 1, untouched + 4096);
    vmtap_compile_end(&first, 1, untouched + 4096, 1);
}

static void switches(void)
{
    change(2, 1, VMTAP_RESUMED);
    enter(&first, 2, 1, "two");
    change(3, 2, VMTAP_REPLACED);
    enter(&first, 3, 1, "three");
    enter(&first, 4, 1, "implied");
    call(1, 2, "back", NULL, 0);
    change(2, 0, VMTAP_RESUMED);
    call(2, 2, "again", NULL, 0);
    call(2, 9, "orphan", NULL, 0);
    change(1, 2, VMTAP_ENDED);
}

static void many(long count)
{
    char name[32];
    for (long at = 0; at < count; at++) {
        snprintf(name, sizeof name, "f%ld", at);
        call(1, 2, name, NULL, 0);
    }
}

/* The second context has the same ids as the first. It sleeps 100 ms, and nobody 900 ms. */
static void nested(void)
{
    vmtap_context_new(&second, 1, "second", NULL, 0);
    vmtap_execute_begin(&second, 1, "second");
    enter(&second, 1, 1, "inner");
    sleep_for(100);
    vmtap_execute_end(&second, 1, "second");
    vmtap_execute_end(&first, 1, "first");
    sleep_for(900);
    vmtap_execute_begin(&first, 1, "first");
}

static void collect(void)
{
    vmtap_gc_begin(&first, 1, 1, "both", 0);
    vmtap_gc_phase_begin(&first, 1, 1, "mark", 0);
    vmtap_gc_begin(&first, 1, 2, "both", 0);
    vmtap_gc_phase_begin(&first, 1, 2, "mark", 0);
    sleep_for(20);
    vmtap_gc_phase_end(&first, 1, 1, "mark", 0);
    vmtap_gc_end(&first, 1, 1, "both", 0);
    vmtap_gc_phase_end(&first, 1, 2, "mark", 0);
    vmtap_gc_end(&first, 1, 2, "both", 0);
}

/* Of three objects, one is freed where it was made, and one after it has moved. */
static void objects(void)
{
    enter(&first, 1, 2, "maker");
    vmtap_object_alloc(&first, 1, 0x1000, 100, "pair");
    vmtap_object_alloc(&first, 1, 0x2000, 20, "pair");
    vmtap_object_alloc(&first, 1, 0x3000, 3, "word");
    leave(&first, 1, 2);
    vmtap_object_free(&first, 1, 0x1000, 100, "pair");
    vmtap_object_move(&first, 1, 0x2000, 0x1000);
    vmtap_object_move(&first, 1, 0x3000, 0x2000);
    vmtap_object_free(&first, 1, 0x1000, 20, "pair");
}

/* Three functions with one text. The first is compiled twice. */
static void namesakes(void)
{
    static const char *const paths[] = {"db/util.x", "db/util.x", "http/util.x", "http/util.x"};
    for (int at = 0; at < 4; at++) {
        const char *label = vmtap_label_new_at("run", "util.x", 1, paths[at], at < 3 ? 5 : 9);
        enter(&first, 1, 2, label);
        vmtap_object_alloc(&first, 1, 0x1000 + (uint64_t)at, 10, "pair");
        leave(&first, 1, 2);
        vmtap_label_free(label);
    }
}

static void open_files(void)
{
    enter(&first, 1, 2, "opener");
    for (int at = 0; at < 3; at++)
        close(open("/dev/null", O_RDONLY));
    leave(&first, 1, 2);
}

int engine_main(int argc, char **argv);

int engine_main(int argc, char **argv)
{
    const char *scene = argc > 1 ? argv[1] : "";
    vmtap_context_new(&first, 1, "first", NULL, 0);
    vmtap_execute_begin(&first, 1, "first");
    enter(&first, 1, 1, "main");
    if (strstr(scene, "names"))
        names();
    if (strstr(scene, "switches"))
        switches();
    if (strstr(scene, "many") && argc > 2)
        many(strtol(argv[2], NULL, 10));
    if (strstr(scene, "nested"))
        nested();
    if (strstr(scene, "collect"))
        collect();
    if (strstr(scene, "objects"))
        objects();
    if (strstr(scene, "twins"))
        namesakes();
    if (strstr(scene, "open"))
        open_files();
    if (strstr(scene, "jail") && chroot("empty") != 0)
        return 1;
    if (strstr(scene, "wait")) {
        puts("waiting");
        fflush(stdout);
        for (; access("stop", F_OK) != 0; sleep_for(10))
            call(1, 2, "turn", NULL, 0);
    }
    leave(&first, 1, 1);
    vmtap_execute_end(&first, 1, "first");
    vmtap_context_free(&first, 1);
    return 0;
}

#ifndef AS_LIBRARY
int main(int argc, char **argv)
{
    return engine_main(argc, argv);
}
#endif
