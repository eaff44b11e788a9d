/*
 * A stackless interpreter, whose built-in resumes a fiber and returns. The fiber spends its time
 * in turn in the interpreter, in a C function, and in a call of its own. With an argument there is
 * a walker.
 */
#include <vmtap.h>

#include <time.h>

enum { HOST = 1, FIBER = 2, TURNS = 20000 };

static struct vmtap_context context;
static const char *script, *body, *callee;
static struct {
    uint64_t running, depths[3];
} vm = {HOST, {0}};

static int walk_frames(struct vmtap_context *walked, struct vmtap_walk *walk)
{
    __typeof__(vm) copy;
    (void)walked;
    if (!vmtap_walk_read(walk, &copy, &vm, sizeof copy))
        return -1;
    uint64_t last = walk->thread ? walk->thread : HOST;
    for (uint64_t thread = walk->thread ? last : copy.running; thread >= last; thread--)
        for (uint64_t depth = copy.depths[thread]; depth > 0; depth--)
            vmtap_walk_add(walk, thread, depth,
                           thread == HOST ? script
                           : depth > 1    ? callee
                                          : body);
    return 0;
}

#define ENTER(label)                                                                               \
    (vmtap_function_entry(&context, vm.running, vm.depths[vm.running] + 1, vm.depths[vm.running],  \
                          label),                                                                  \
     vm.depths[vm.running]++)
#define LEAVE()                                                                                    \
    (vmtap_function_return(&context, vm.running, vm.depths[vm.running],                            \
                           vm.depths[vm.running] - 1),                                             \
     vm.depths[vm.running]--)
#define SPIN()                                                                                     \
    for (volatile int turn = 0; turn < TURNS; turn++) {                                            \
    }

static VMTAP_OPAQUE_ void builtin_resume(void)
{
    volatile char locals[200] = {0};
    vmtap_thread_switch(&context, FIBER, HOST, VMTAP_RESUMED);
    vm.running = FIBER;
    if (!vm.depths[FIBER])
        ENTER(body);
    else if (vmtap_frames_wanted(&context))
        vmtap_thread_frame(&context, FIBER, 1, 0, body);
    (void)locals[0];
}

/* Its frame covers the place where builtin_resume() was. */
static VMTAP_OPAQUE_ void builtin_work(void)
{
    volatile char locals[2000] = {0};
    SPIN();
    (void)locals[0];
}

static VMTAP_OPAQUE_ void interpret(void)
{
    ENTER(script);
    while (clock() < CLOCKS_PER_SEC / 5) {
        builtin_resume();
        SPIN();
        builtin_work();
        ENTER(callee);
        builtin_work();
        LEAVE();
        vmtap_thread_switch(&context, HOST, FIBER, VMTAP_YIELDED);
        vm.running = HOST;
    }
    LEAVE();
}

int main(int argc, char **argv)
{
    static const struct vmtap_engine engine = {.size = sizeof engine, .walk = walk_frames};
    (void)argv;
    script = vmtap_label_new("script", NULL, 0);
    body = vmtap_label_new("body", NULL, 0);
    callee = vmtap_label_new("callee", NULL, 0);
    vmtap_context_new(&context, HOST, "fibers", argc > 1 ? &engine : NULL, 0);
    vmtap_execute_begin(&context, HOST, "run");
    interpret();
    vmtap_execute_end(&context, HOST, "run");
    vmtap_context_free(&context, HOST);
    return 0;
}
