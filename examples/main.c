/* The host: makes a context, runs one program in it, and takes it down in the right order. */
#include "tiny.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: tiny [OPTION...] FILE [INTEGER...]\n"
    "Calls the function `main` of FILE with the integers, then runs the tasks that it left.\n"
    "\n"
    "  --jit N          compile a function after N calls and loop turns (1000; 0 for never)\n"
    "  --jit-log        say what the JIT does, on standard error\n"
    "  --jit-dump FILE  write the generated machine code to FILE\n"
    "  --walk           give stacks by a walker, and use no JIT\n"
    "  --private        forbid all profiling of the context\n";

static _Noreturn void quit(int status, const char *subject, const char *problem)
{
    fprintf(stderr, "tiny: %s: %s\n", subject, problem);
    exit(status);
}

void *reallocate(void *memory, size_t size)
{
    memory = realloc(memory, size);
    if (!memory)
        quit(1, "cannot allocate", strerror(errno));
    return memory;
}

static int64_t parse_integer(const char *text)
{
    char *end;
    errno = 0;
    int64_t integer = strtoll(text, &end, 10);
    if (errno || end == text || *end || to_integer(from_integer(integer)) != integer)
        quit(2, text, "not an integer of 63 bits");
    return integer;
}

static FILE *open_file(const char *path, const char *mode)
{
    FILE *file = fopen(path, mode);
    if (!file)
        quit(1, path, strerror(errno));
    return file;
}

/* libvmtap never prints. What it cannot return, such as a full disk, comes here. */
static void log_problem(const char *message)
{
    fprintf(stderr, "tiny: vmtap: %s\n", message);
}

/* Called just before counters are read, so that no allocation has to update this one. */
static void refresh_counters(struct vmtap_context *context)
{
    struct vm *vm = (struct vm *)context;
    int64_t change = (int64_t)heap_bytes(vm) - vmtap_counter_value(vm->heap_bytes);
    vmtap_counter_add(vm->heap_bytes, change);
}

/* Without a `walk`, stacks come from the pseudo-stack. */
static struct vmtap_engine engine = {.size = sizeof engine, .refresh = refresh_counters};

static void open_vm(struct vm *vm, unsigned flags)
{
    vm->main = new_thread();
    vm->tasks_end = &vm->tasks;
    vmtap_context_new(&vm->context, VMTAP_ID(vm->main), "tiny", &engine, flags);
    vm->heap_bytes = vmtap_counter_new(&vm->context, "heap bytes");
    vm->turns = vmtap_counter_new(&vm->context, "loop turns");
}

static void close_vm(struct vm *vm)
{
    /* No event may follow the context's end, not even one from the collector's OS thread. */
    finish_collecting(vm);
    jit_unload(vm);
    vmtap_counter_free(vm->turns);
    vmtap_context_free(HERE(vm)); /* frees the other counter */

    /* The heap goes last, so that a tool can show what was still live. */
    free_heap(vm);
    free_functions(vm);
    free(vm->main);
}

static bool run_main(struct vm *vm, const char *path, const value *arguments, int count)
{
    struct function *function = find_function(vm, "main");
    if (!function || function->parameters != count) {
        fprintf(stderr, "tiny: %s: no function `main` that takes %d integers\n", path, count);
        return false;
    }
    bool succeeded = run(vm, function, arguments);
    return run_tasks(vm) && succeeded;
}

static bool run_file(struct vm *vm, const char *path, FILE *source, const value *arguments,
                     int count)
{
    /* Only time inside an execution is profiled. Every begin gets its end, on errors too. */
    vmtap_execute_begin(HERE(vm), path);
    bool succeeded = compile(vm, path, source) && run_main(vm, path, arguments, count);
    vmtap_execute_end(HERE(vm), path);
    return succeeded;
}

int main(int argc, char **argv)
{
    static struct vm vm = {.jit.threshold = 1000};
    unsigned flags = 0;
    int at = 1;

    for (; at < argc && argv[at][0] == '-'; at++) {
        if (!strcmp(argv[at], "--help"))
            return fputs(usage, stdout) == EOF;
        if (!strcmp(argv[at], "--jit") && at + 1 < argc)
            vm.jit.threshold = (uint64_t)parse_integer(argv[++at]);
        else if (!strcmp(argv[at], "--jit-log"))
            vm.jit.log = stderr;
        else if (!strcmp(argv[at], "--jit-dump") && at + 1 < argc)
            vm.jit.dump = open_file(argv[++at], "wb");
        else if (!strcmp(argv[at], "--walk"))
            engine.walk = walk_stack;
        else if (!strcmp(argv[at], "--private"))
            flags = VMTAP_FORBIDDEN;
        else
            quit(2, argv[at], "unknown or incomplete option; try --help");
    }
    if (engine.walk)
        vm.jit.threshold = 0;
    if (at == argc) {
        fputs(usage, stderr);
        return 2;
    }
    const char *path = argv[at++];
    value arguments[MAX_VARIABLES] = {0};
    int count = argc - at;
    if (count > MAX_VARIABLES)
        quit(2, path, "too many arguments");
    for (int i = 0; i < count; i++)
        arguments[i] = from_integer(parse_integer(argv[at + i]));
    FILE *source = open_file(path, "r");

    vmtap_set_logger(log_problem);
    open_vm(&vm, flags);
    bool succeeded = run_file(&vm, path, source, arguments, count);
    close_vm(&vm);

    fclose(source);
    if (vm.jit.dump && fclose(vm.jit.dump))
        quit(1, "--jit-dump", strerror(errno));
    return succeeded ? 0 : 1;
}
