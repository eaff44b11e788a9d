/*
 * engine SCENE [WALKER]: an engine that sets up contexts, prints `ready` and waits for its input to
 * end. With -DVMTAP_PLUGIN it is its own plug-in, which -DFLAW=N spoils and -DTHREADS makes list
 * threads.
 */
#include <stdio.h>
#include <vmtap.h>

#ifndef FLAW
#define FLAW 0
#endif

enum { OTHER_LAYOUT = 1, CRASHES, SPINS, WAVERS };

struct frame {
    const struct frame *parent;
    const char *label; /* or NULL, and then it has a name */
    char name[16];
    uint32_t line;
};

struct engine {
    struct vmtap_context context;
    const struct frame *tops[2]; /* of threads 1 and 2 */
};

static int walk_frames(struct vmtap_context *context, struct vmtap_walk *walk)
{
    uint64_t thread = walk->thread ? walk->thread : 1;
    struct frame frame;
    const void *at;
    if (FLAW == CRASHES)
        __builtin_trap();
    for (volatile int spinning = FLAW == SPINS; spinning;)
        continue;
    if (!vmtap_walk_read(walk, &at, &((struct engine *)context)->tops[thread - 1], sizeof at))
        return -1;
    /* As a busy program looks: each stack is seen a few times in a row. */
    static unsigned walks;
    if (FLAW == WAVERS) {
        struct vmtap_place place = {walks++ / 15 % 2 ? "this" : "that", NULL, 0, 0, 0};
        vmtap_walk_add_at(walk, thread, 1, NULL, &place);
    }
    for (; at; at = frame.parent) {
        if (!vmtap_walk_read(walk, &frame, at, sizeof frame))
            return -1;
        struct vmtap_place place = {frame.name, "/src/other.x", 20, frame.line, 0};
        if (frame.line ? !vmtap_walk_add_at(walk, thread, VMTAP_ID(at), frame.label, &place)
                       : frame.label && !vmtap_walk_add(walk, thread, VMTAP_ID(at), frame.label))
            break;
    }
    return 0;
}

#ifdef THREADS
static int list_threads(struct vmtap_context *context, struct vmtap_walk *walk)
{
    (void)context;
    return vmtap_walk_add_thread(walk, 1, 101) && vmtap_walk_add_thread(walk, 2, 102) ? 0 : -1;
}
#else
#define list_threads NULL
#endif

static const struct vmtap_walker walker = {VMTAP_WALKER_VERSION, "toy",
                                           VMTAP_LAYOUT(sizeof(struct frame), FLAW == OTHER_LAYOUT),
                                           walk_frames, list_threads};
VMTAP_EXPORT_WALKER(walker);

#ifndef VMTAP_PLUGIN

#include <pthread.h>
#include <unistd.h>

static struct vmtap_engine readable = {.size = sizeof readable, .walker = &walker};
static struct engine engines[10000];
static struct frame frames[2000];
static size_t engine_count, frame_count;

static struct frame *call(const struct frame *parent, const char *name, uint32_t line)
{
    frames[frame_count] = (struct frame){
        parent, name ? vmtap_label_new_at(name, "toy.x", 1, "/src/toy.x", 0) : NULL, "plain", line};
    return &frames[frame_count++];
}

static struct engine *add(const char *name, const struct vmtap_engine *offer, unsigned flags,
                          const struct frame *top)
{
    struct engine *engine = &engines[engine_count++];
    vmtap_context_new(&engine->context, 1, name, offer, flags);
    engine->tops[0] = top;
    if (top)
        vmtap_execute_begin(&engine->context, 1, name);
    return engine;
}

static void *wait_for_input(void *unused)
{
    (void)unused;
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    _exit(0);
}

int main(int argc, char **argv)
{
    const char *scene = argv[1];
    struct frame *outer = call(NULL, "outer", 0);
    static struct vmtap_walker renamed;
    if (argc > 2) {
        renamed = walker;
        snprintf(renamed.name, sizeof renamed.name, "%s", argv[2]);
        readable.walker = &renamed;
    }
    if (!strcmp(scene, "mixed")) {
        add("idle", &readable, 0, NULL);
        add("secret", &readable, VMTAP_FORBIDDEN, call(outer, "secret", 5));
        vmtap_context_forbid(&add("secret", &readable, 0, call(outer, "secret", 5))->context);
        add("e\033[1m", &readable, 0, call(call(outer, "a\n\033[2J\xff\"", 7), NULL, 22));
    } else if (!strcmp(scene, "threads")) {
        for (int count = 0; count < 2; count++) {
            struct engine *engine = add("toy", &readable, 0, NULL);
            engine->tops[0] = call(outer, "first", 3);
            engine->tops[1] = call(NULL, NULL, 21);
        }
    } else if (!strcmp(scene, "damaged")) {
        struct frame *named = call(NULL, "round", 2);
        struct frame *silent = call(NULL, NULL, 0);
        struct frame *mislabelled = call(outer, NULL, 2);
        named->parent = named;
        silent->parent = silent;
        mislabelled->label = (const char *)16;
        add("circle", &readable, 0, named);
        add("silent circle", &readable, 0, silent);
        add("wild", &readable, 0, call((const struct frame *)8, "lost", 2));
        add("mislabelled", &readable, 0, mislabelled);
        add("walkerless", NULL, 0, outer);
        add("sound", &readable, 0, outer);
    } else if (!strcmp(scene, "deep")) {
        while (frame_count < 2000)
            outer = call(outer, "down", 2);
        add("toy", &readable, 0, outer);
    } else if (strcmp(scene, "none") != 0) {
        while (!strcmp(scene, "many") && engine_count < 9999)
            add("idle", &readable, 0, NULL);
        add("toy", &readable, 0, call(outer, "inner", 4));
    } else {
        vmtap_context_free(&add("toy", &readable, 0, NULL)->context, 1);
    }
    if (!strcmp(scene, "headless")) {
        pthread_t thread;
        pthread_create(&thread, NULL, wait_for_input, NULL);
        pthread_exit(NULL);
    }
    wait_for_input(NULL);
}

#endif
