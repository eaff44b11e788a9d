/*
 * Several engines against several controllers, with forks, thread exits, cancellation and label
 * frees, for STRESS_SECONDS (3). STRESS_SEED (1) decides what each thread does.
 *
 * Each call gets a label of its own, `ID<PARENT`, which is freed when it returns. So a recorded
 * stack is one that the program had exactly if each frame names the one beneath it.
 */
#include "engine.h"
#include "unit.h"

#include <glob.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>

enum { ENGINES = 4, CONTROLLERS = 3, DEEPEST = 24 };

static atomic_bool over;
static _Atomic uint64_t ids, files;
static struct {
    _Atomic uint64_t stacks, samples, marks, recordings, dumps, forks, exits, cancels;
} seen;

/* Check's own assertions are for one thread. */
#define REQUIRE(test, ...) ((test) ? (void)0 : (fprintf(stderr, __VA_ARGS__), abort()))

static int pick(unsigned *seed, int limit)
{
    return rand_r(seed) % limit;
}

static void nap(long microseconds)
{
    vmt_nap((uint64_t)microseconds * 1000);
}

/* Checking a recording */

struct lane {
    size_t depth;
    struct frame {
        enum { CALL, GAP, OVERLAY } kind;
        uint64_t id, parent;
    } frames[ENGINE_THREADS * DEEPEST + 16];
};

static void push(struct lane *lane, struct vmt_text text, const char *path)
{
    struct frame frame = {text.kind == VMT_KIND_GAP ? GAP : OVERLAY, 0, 0};
    REQUIRE(lane->depth < sizeof lane->frames / sizeof frame, "%s: a stack is too deep\n", path);
    if (text.kind == VMT_KIND_FUNCTION) {
        char *end;
        frame = (struct frame){CALL, strtoull(text.text, &end, 10), 0};
        REQUIRE(*end == '<', "%s: nothing had the label %s\n", path, text.text);
        frame.parent = strtoull(end + 1, NULL, 10);
        size_t below = lane->depth;
        while (below && lane->frames[below - 1].kind == OVERLAY)
            below--;
        struct frame under = below ? lane->frames[below - 1] : (struct frame){CALL, 0, 0};
        REQUIRE(under.kind == GAP || under.id == frame.parent, "%s: %s lies on %" PRIu64 "\n", path,
                text.text, under.id);
    }
    lane->frames[lane->depth++] = frame;
}

static void follow(struct lane *lane, const struct vmt_reader *reader,
                   const struct vmt_record *record, const char *path)
{
    if (record->type == VMT_STACK) {
        lane->depth = record->as.stack.keep;
        for (size_t at = 0; at < record->count; at++)
            push(lane, vmt_reader_label(reader, record->labels[at]), path);
    } else if (record->type == VMT_CALL) {
        push(lane, vmt_reader_label(reader, record->as.call.function.label), path);
    } else if (record->type == VMT_RETURN && lane->depth) {
        lane->depth--;
    } else if (record->type == VMT_MARK) {
        /* Its text is the id of the top frame, so the stack is not merely an older one. */
        char text[32];
        struct frame top = lane->depth ? lane->frames[lane->depth - 1] : (struct frame){CALL, 0, 0};
        snprintf(text, sizeof text, "%.*s", (int)record->count, record->text);
        REQUIRE(top.kind == GAP || top.id == strtoull(text, NULL, 10),
                "%s: the mark in %s lies on %" PRIu64 "\n", path, text, top.id);
        seen.marks++;
    }
}

static void check_and_remove(const char *path)
{
    FILE *file = fopen(path, "rbe");
    REQUIRE(file, "there is no %s\n", path);
    struct vmt_reader *reader = vmt_reader_new(file);
    struct lane **lanes = NULL;
    size_t count = 0;
    uint64_t stacks = 0;
    struct vmt_record record;
    enum vmt_read result;
    while ((result = vmt_reader_next(reader, &record)) == VMT_READ_RECORD) {
        for (; count <= record.stream; count++) {
            lanes = realloc(lanes, (count + 1) * sizeof(struct lane *)); /* NOLINT: it aborts */
            REQUIRE(lanes && (lanes[count] = calloc(1, sizeof(struct lane))), "no memory\n");
        }
        follow(lanes[record.stream], reader, &record, path);
        stacks += record.type == VMT_STACK || record.type == VMT_CALL;
        if (record.type == VMT_SAMPLE)
            seen.samples++;
    }
    REQUIRE(result == VMT_READ_END, "%s: %s\n", path, vmt_reader_message(reader));
    seen.stacks += stacks;
    while (count)
        free(lanes[--count]);
    free(lanes);
    vmt_reader_free(reader);
    fclose(file);
    unlink(path);
}

/* The engines. A coroutine lives only while the frame that made it does, and only that resumes it.
 */

struct worker {
    unsigned seed;
    struct engine *engine;
    struct vmtap_counter *counter;
    pthread_t keeper;
};

static uint64_t top_id(const struct engine *engine)
{
    for (int link = engine->links; link-- > 0;) {
        const struct engine_thread *thread = &engine->threads[engine->chain[link]];
        if (thread->depth)
            return strtoull(thread->labels[thread->depth - 1], NULL, 10);
    }
    return 0;
}

static const char *new_label(const struct engine *engine)
{
    char name[48];
    snprintf(name, sizeof name, "%" PRIu64 "<%" PRIu64, ++ids, top_id(engine));
    return vmtap_label_new(name, NULL, 0);
}

static void free_labels(struct engine_thread *thread, int from, int to)
{
    while (from < to)
        vmtap_label_free(thread->labels[from++]);
}

static void unwind(struct engine *engine, int depth)
{
    int before = engine_thread(engine)->depth;
    if (depth == before - 1)
        engine_return(engine);
    else
        engine_unwind(engine, depth);
    free_labels(engine_thread(engine), depth, before);
}

static void mark(struct engine *engine)
{
    char text[32];
    snprintf(text, sizeof text, "%" PRIu64, top_id(engine));
    vmtap_mark(&engine->context, engine_thread_id(engine), "top", text);
}

static void call_leaf(struct engine *engine, int times)
{
    const char *leaf = new_label(engine);
    while (times-- > 0) {
        engine_call(engine, leaf);
        engine_return(engine);
    }
    vmtap_label_free(leaf);
}

static void run_coroutine(struct engine *engine)
{
    engine_switch(engine, 1, VMTAP_RESUMED);
    engine_call(engine, new_label(engine));
    engine_call(engine, new_label(engine));
    engine_switch(engine, 0, VMTAP_YIELDED);
    mark(engine);
    engine_switch(engine, 1, VMTAP_RESUMED);
    call_leaf(engine, 3);
    mark(engine);
    engine_switch(engine, 0, VMTAP_ENDED);
    free_labels(&engine->threads[1], 0, 2);
}

static void collect(struct worker *worker)
{
    struct vmtap_context *context = &worker->engine->context;
    uint64_t object = 16 * ++ids;
    vmtap_object_alloc(context, 1, object, 24, "thing");
    vmtap_gc_begin(context, 1, 0, "test", 0);
    vmtap_gc_phase_begin(context, 0, 1, "sweep", 1);
    vmtap_object_free(context, 1, object, 24, "thing");
    vmtap_gc_phase_end(context, 0, 1, "sweep", 1);
    vmtap_gc_end(context, 1, 0, "test", 0);
    vmtap_counter_free(worker->counter);
    worker->counter = vmtap_counter_new(context, "count");
    vmtap_counter_add(worker->counter, 1);
}

/* A sanitizer's allocator may be locked in the child, so there it only leaves, or is killed. */
static void fork_here(struct engine *engine)
{
    int cancel_state;
    int status = 0;
    char pattern[32];
    glob_t found;
    pid_t child = fork();
    if (child == 0) {
        if (!VMT_TEST_BUILD && !getenv("EMULATED")) {
            alarm(60);
            call_leaf(engine, 20);
            mark(engine);
            vmtap_stop();
        }
        _exit(0);
    }
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    for (int waited = 0; waitpid(child, &status, WNOHANG) == 0; waited++) {
        if (VMT_TEST_BUILD && waited == 500)
            kill(child, SIGKILL);
        nap(1000);
    }
    REQUIRE(status == 0 || (VMT_TEST_BUILD && status == SIGKILL), "a child ended with %#x\n",
            (unsigned)status);
    snprintf(pattern, sizeof pattern, "*.rec.%d", (int)child);
    if (!VMT_TEST_BUILD && glob(pattern, 0, NULL, &found) == 0) {
        check_and_remove(found.gl_pathv[0]);
        globfree(&found);
    }
    seen.forks++;
    pthread_setcancelstate(cancel_state, &cancel_state);
}

__attribute__((noinline)) static void step(struct worker *worker)
{
    struct engine *engine = worker->engine;
    int depth = engine_thread(engine)->depth;
    int choice = pick(&worker->seed, 10000);
    if (choice < 3500 && depth < DEEPEST) {
        engine_call(engine, new_label(engine));
    } else if (choice < 6500 && depth) {
        unwind(engine, choice < 6300 ? depth - 1 : pick(&worker->seed, depth));
    } else if (choice < 6500) {
        engine_end(engine);
        nap(pick(&worker->seed, 200));
        engine_begin(engine);
    } else if (choice < 7500) {
        call_leaf(engine, pick(&worker->seed, 40));
    } else if (choice < 8200) {
        run_coroutine(engine);
    } else if (choice < 8900) {
        collect(worker);
    } else if (choice < 9900) {
        mark(engine);
    } else if (choice < 9990) {
        nap(pick(&worker->seed, 300));
    } else if (choice < 9994) {
        (void)(choice % 2 ? vmtap_resume() : vmtap_dump(NULL));
    } else if (choice < 9998) {
        fork_here(engine);
    } else {
        /* Long enough for the timer to read the stack by itself. */
        nap(70000);
    }
}

/* It ends inside its execution, with its frames in place. */
static void *work(void *argument)
{
    struct worker *worker = argument;
    engine_begin(worker->engine);
    for (int steps = pick(&worker->seed, 6000); steps > 0 && !over; steps--) {
        step(worker);
        pthread_testcancel();
    }
    return NULL;
}

static void *keep_working(void *argument)
{
    struct worker *worker = argument;
    for (unsigned seed = worker->seed + 1000; !over;) {
        worker->engine = engine_new(pick(&seed, 2), 0);
        worker->counter = NULL;
        for (int lives = 1 + pick(&seed, 3); lives > 0; lives--) {
            pthread_t thread;
            void *result;
            REQUIRE(pthread_create(&thread, NULL, work, worker) == 0, "no thread\n");
            if (pick(&seed, 2)) {
                nap(pick(&seed, 20000));
                pthread_cancel(thread);
            }
            pthread_join(thread, &result);
            *(result == PTHREAD_CANCELED ? &seen.cancels : &seen.exits) += 1;
            struct engine_thread *left = engine_thread(worker->engine);
            free_labels(left, 0, left->depth);
            left->depth = 0;
        }
        engine_free(worker->engine);
    }
    return NULL;
}

/* The controllers */

struct controller {
    unsigned seed;
    char started[32]; /* the file that it began last, which the next start shows to be finished */
    pthread_t thread;
};

static void start(struct controller *controller)
{
    /* ThreadSanitizer holds a signal back until a library call. */
    static const uint64_t flags[] = {
        0, 0, VMTAP_TRACE, VMTAP_TRACE, VMTAP_COARSE, VMTAP_LINES, VMTAP_NATIVE};
    unsigned *seed = &controller->seed;
    char path[32];
    snprintf(path, sizeof path, "%" PRIu64 ".rec", ++files);
    struct vmtap_options options = {.size = sizeof options, .path = path};
    options.flags = flags[pick(seed, RACES_ARE_CHECKED ? 5 : 7)];
    options.interval_ns = pick(seed, 2) ? MS / 20 : MS;
    options.alloc_bytes = (uint64_t)pick(seed, 3) * 40;
    options.buffer_bytes = pick(seed, 4) ? 0 : 64 << 10;
    options.last_ns = pick(seed, 3) ? 0 : 20 * MS;
    options.duration_ns = pick(seed, 5) ? 0 : 10 * MS;
    int error = vmtap_start(&options);
    REQUIRE(!error || error == -EALREADY || error == -ENOTSUP, "start: %s\n", strerror(-error));
    if (error)
        return;
    if (*controller->started)
        check_and_remove(controller->started);
    memcpy(controller->started, path, sizeof path);
    seen.recordings++;
}

static void dump_elsewhere(void)
{
    char path[32];
    snprintf(path, sizeof path, "%" PRIu64 ".dump", ++files);
    int error = vmtap_dump(path);
    REQUIRE(!error || error == -ESRCH || error == -EINVAL, "dump: %s\n", strerror(-error));
    if (!error) {
        check_and_remove(path);
        seen.dumps++;
    }
}

static void *control(void *argument)
{
    struct controller *controller = argument;
    while (!over) {
        int error = 0;
        int choice = pick(&controller->seed, 100);
        if (choice < 30)
            start(controller);
        else if (choice < 38)
            error = vmtap_stop();
        else if (choice < 48)
            error = vmtap_pause();
        else if (choice < 75)
            error = vmtap_resume();
        else if (choice < 85)
            error = vmtap_dump(NULL);
        else if (choice < 97 || RACES_ARE_CHECKED)
            dump_elsewhere();
        else /* A tracer comes or goes. The kernel's write of a semaphore is no C access. */
            VMTAP_STORE_(vmtap_word_.bits.part.stack__publish, (uint16_t)(choice % 2));
        REQUIRE(!error || error == -ESRCH, "control %d: %s\n", choice, strerror(-error));
        nap(pick(&controller->seed, 3) ? pick(&controller->seed, 12000) : 0);
    }
    return NULL;
}

static unsigned setting(const char *name, unsigned otherwise)
{
    const char *text = getenv(name);
    return text ? (unsigned)strtoul(text, NULL, 10) : otherwise;
}

static bool has_seen_every_kind(void)
{
    return seen.stacks && seen.samples && seen.marks && seen.dumps && seen.forks && seen.exits &&
           seen.cancels;
}

START_TEST(every_recorded_stack_is_true_whatever_the_threads_do)
{
    static struct worker workers[ENGINES];
    static struct controller controllers[CONTROLLERS];
    unsigned seed = setting("STRESS_SEED", 1) * 100;
    uint64_t end = now() + setting("STRESS_SECONDS", 3) * (1000 * MS);
    for (int at = 0; at < ENGINES; at++) {
        workers[at].seed = seed++;
        ck_assert_int_eq(pthread_create(&workers[at].keeper, NULL, keep_working, &workers[at]), 0);
    }
    for (int at = 0; at < CONTROLLERS; at++) {
        controllers[at].seed = seed++;
        ck_assert_int_eq(pthread_create(&controllers[at].thread, NULL, control, &controllers[at]),
                         0);
    }
    while (now() < end || !has_seen_every_kind())
        nap(50000);
    over = true;
    for (int at = 0; at < CONTROLLERS; at++)
        pthread_join(controllers[at].thread, NULL);
    for (int at = 0; at < ENGINES; at++)
        pthread_join(workers[at].keeper, NULL);
    vmtap_stop();
    for (int at = 0; at < CONTROLLERS; at++)
        if (*controllers[at].started)
            check_and_remove(controllers[at].started);
    printf("# %" PRIu64 " stacks, %" PRIu64 " samples and %" PRIu64 " marks in %" PRIu64
           " recordings and %" PRIu64 " dumps; %" PRIu64 " forks, %" PRIu64
           " thread exits, %" PRIu64 " cancellations\n",
           seen.stacks, seen.samples, seen.marks, seen.recordings, seen.dumps, seen.forks,
           seen.exits, seen.cancels);
}

UNIT_MAIN("stress", every_recorded_stack_is_true_whatever_the_threads_do)
