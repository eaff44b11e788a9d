/*
 * A process whose probes and published stack are nonsense: wild pointers, depths past the capacity,
 * labels with no end. It goes on until its input ends. Among the nonsense is one sound stack.
 */
#define VMTAP_PROBES_ONLY
#include <vmtap.h>

#include <poll.h>
#include <stdio.h>
#include <unistd.h>

static struct vmtap_stack stack;
static volatile uint64_t cell;
static char endless[8192];
static const char *sound;
/* Text on a page that only its probe ever touches. */
static const char untouched[1 << 19] = {[1 << 18] = 'f', 'a', 'r'};

static uint64_t next(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state >> 20;
}

static uint64_t wild(void)
{
    const uint64_t values[] = {0,
                               1,
                               2,
                               8,
                               UINT64_MAX,
                               UINT64_C(0xffffffff81000000),
                               next(),
                               VMTAP_ID(endless + 16),
                               VMTAP_ID(sound)};
    return values[next() % (sizeof values / sizeof *values)];
}

/* A probe's macro reads the texts that it is given, so those at least are memory. */
static void fire(void)
{
    uint64_t context = next() % 3;
    VMTAP_FUNCTION_ENTRY(context, wild(), wild(), wild(), (char *)(uintptr_t)wild());
    VMTAP_STACK_FRAME(context, wild(), wild(), wild(), (char *)(uintptr_t)wild());
    VMTAP_FUNCTION_RETURN(context, wild(), wild(), wild());
    VMTAP_THREAD_SWITCH(context, wild(), wild(), wild());
    VMTAP_GC_END(context, wild(), wild(), endless, wild());
    VMTAP_GC_BEGIN(context, wild(), wild(), NULL, wild());
    VMTAP_GC_PHASE_BEGIN(context, wild(), wild(), endless, wild());
    VMTAP_OBJECT_ALLOC(context, wild(), wild(), wild(), endless);
    VMTAP_OBJECT_MOVE(context, wild(), wild(), wild());
    VMTAP_MARK(context, wild(), endless, endless);
    VMTAP_EXECUTE_BEGIN(context, wild(), endless);
    if (next() % 8 == 0)
        VMTAP_CONTEXT_FREE(context, wild(), endless);
}

static void publish(int round)
{
    cell = 0;
    stack = (struct vmtap_stack){.version = VMTAP_STACK_VERSION,
                                 .entry_size = sizeof *stack.entries,
                                 .capacity = VMTAP_STACK_CAPACITY,
                                 .depth = 1,
                                 .context = 1,
                                 .entries = {{.label = VMTAP_ID(sound)}}};
    if (round % 4) {
        stack.capacity = (uint32_t)wild();
        stack.depth = (int32_t)wild();
        stack.flags = (uint32_t)wild();
        for (int at = 0; at < VMTAP_STACK_CAPACITY; at++)
            stack.entries[at].label = wild();
    }
    cell = round % 8 == 1 ? wild() : VMTAP_ID(&stack);
    VMTAP_STACK_PUBLISH(1, 1, round % 8 == 2 ? wild() : VMTAP_ID(&cell));
}

int main(void)
{
    memset(endless, 0xff, sizeof endless - 1);
    sound = vmtap_label_new("sound", NULL, 0);
    puts("ready");
    fflush(stdout);
    for (int round = 0; poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 2) == 0; round++) {
        publish(round);
        fire();
        VMTAP_COUNTER_VALUE(1, 1, (char *)(uintptr_t)&untouched[1 << 18], round);
    }
    return 0;
}
