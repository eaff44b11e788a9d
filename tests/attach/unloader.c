/*
 * A host that loads an engine, runs it, and unloads it, as each line of its input says. It then
 * maps zeros wherever a library has gone, so that a late write from outside shows. With -DENGINE
 * this file is the engine.
 */
#ifdef ENGINE

#include <vmtap.h>

#include <unistd.h>

void run(void);

static struct vmtap_context context;

__attribute__((constructor)) static void begin(void)
{
    vmtap_context_new(&context, 1, "plug-in", NULL, 0);
}

void run(void)
{
    const char *label = vmtap_label_new("job", "plug-in.x", 1);
    vmtap_execute_begin(&context, 1, "run");
    for (int round = 0; round < 50; round++) {
        vmtap_function_entry(&context, 1, 1, 0, label);
        usleep(1000);
        vmtap_function_return(&context, 1, 1, 0);
    }
    vmtap_execute_end(&context, 1, "run");
    vmtap_label_free(label);
}

#else

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static struct {
    char *start, *end;
} ranges[64];
static size_t count;

static void note_libraries(void)
{
    char line[1024];
    FILE *maps = fopen("/proc/self/maps", "r");
    for (count = 0;
         maps && count < sizeof ranges / sizeof *ranges && fgets(line, sizeof line, maps);)
        if (strstr(line, "/engine.so") || strstr(line, "/libvmtap.so"))
            count += sscanf(line, "%p-%p", (void **)&ranges[count].start,
                            (void **)&ranges[count].end) == 2;
    if (maps)
        fclose(maps);
}

static void fill_gaps(void)
{
    size_t filled = 0;
    for (size_t at = 0; at < count; at++)
        if (mmap(ranges[at].start, (size_t)(ranges[at].end - ranges[at].start),
                 PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1,
                 0) == ranges[at].start)
            ranges[filled++] = ranges[at];
    count = filled;
}

static const char *verdict(void)
{
    for (size_t at = 0; at < count; at++)
        for (const volatile char *byte = ranges[at].start; byte < ranges[at].end; byte++)
            if (*byte)
                return "written";
    return count ? "untouched" : "nothing was unmapped";
}

int main(void)
{
    char line[64];
    void *engine = dlopen("./engine.so", RTLD_NOW);
    void (*run)(void);
    if (!engine)
        return puts(dlerror()), 1;
    *(void **)&run = dlsym(engine, "run");
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("ready");
    while (fgets(line, sizeof line, stdin)) {
        if (!strcmp(line, "run\n")) {
            run();
        } else if (!strcmp(line, "unload\n")) {
            note_libraries();
            dlclose(engine);
            fill_gaps();
        } else {
            puts(verdict());
        }
        puts("done");
    }
    return 0;
}

#endif
