#include "engine.h"

#include <check.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

const char *label(const char *name)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static const char *made[256];
    size_t at = 0;
    pthread_mutex_lock(&lock);
    while (made[at] && strcmp(made[at], name) != 0)
        at++;
    if (!made[at])
        made[at] = vmtap_label_new(name, NULL, 0);
    pthread_mutex_unlock(&lock);
    return made[at];
}

static int walk_thread(const struct engine *engine, int index, struct vmtap_walk *walk)
{
    const struct engine_thread *thread = &engine->threads[index];
    const char *function;
    int depth;
    if (!vmtap_walk_read(walk, &depth, &thread->depth, sizeof depth))
        return 0;
    for (; depth > 0; depth--)
        if (!vmtap_walk_read(walk, &function, &thread->labels[depth - 1], sizeof function) ||
            !vmtap_walk_add(walk, (uint64_t)index + 1, (uint64_t)depth, function))
            return 0;
    return 1;
}

static int walk_engine(struct vmtap_context *context, struct vmtap_walk *walk)
{
    const struct engine *engine = (const struct engine *)context;
    int chain[ENGINE_THREADS];
    int links;
    if (walk->thread) {
        walk_thread(engine, (int)walk->thread - 1, walk);
        return 0;
    }
    if (!vmtap_walk_read(walk, chain, engine->chain, sizeof chain) ||
        !vmtap_walk_read(walk, &links, &engine->links, sizeof links))
        return -1;
    while (links > 0 && walk_thread(engine, chain[--links], walk))
        continue;
    return 0;
}

struct engine *engine_new(bool walks, unsigned flags)
{
    static const struct vmtap_engine walker = {.size = sizeof walker, .walk = walk_engine};
    /* Not malloc(), which the fault test makes fail. */
    struct engine *engine = aligned_alloc(8, sizeof *engine);
    memset(engine, 0, sizeof *engine);
    engine->links = 1;
    engine->walks = walks;
    vmtap_context_new(&engine->context, 1, "test", walks ? &walker : NULL, flags);
    return engine;
}

void engine_free(struct engine *engine)
{
    vmtap_context_free(&engine->context, 1);
    free(engine);
}

uint64_t engine_thread_id(const struct engine *engine)
{
    return (uint64_t)engine->chain[engine->links - 1] + 1;
}

struct engine_thread *engine_thread(struct engine *engine)
{
    return &engine->threads[engine_thread_id(engine) - 1];
}

void engine_begin(struct engine *engine)
{
    vmtap_execute_begin(&engine->context, engine_thread_id(engine), "run");
}

void engine_end(struct engine *engine)
{
    vmtap_execute_end(&engine->context, engine_thread_id(engine), "run");
}

void engine_call(struct engine *engine, const char *function)
{
    struct engine_thread *thread = engine_thread(engine);
    uint64_t parent = (uint64_t)thread->depth;
    vmtap_function_entry(&engine->context, engine_thread_id(engine), parent + 1, parent, function);
    thread->labels[thread->depth++] = function;
}

void engine_return(struct engine *engine)
{
    struct engine_thread *thread = engine_thread(engine);
    uint64_t frame = (uint64_t)thread->depth;
    vmtap_function_return(&engine->context, engine_thread_id(engine), frame, frame - 1);
    thread->depth--;
}

void engine_unwind(struct engine *engine, int depth)
{
    vmtap_function_unwind(&engine->context, engine_thread_id(engine), (uint64_t)depth);
    engine_thread(engine)->depth = depth;
}

void engine_switch(struct engine *engine, int thread, enum vmtap_switch reason)
{
    bool back = reason == VMTAP_YIELDED || reason == VMTAP_ENDED;
    if (back)
        thread = engine->chain[engine->links - 2];
    vmtap_thread_switch(&engine->context, (uint64_t)thread + 1, engine_thread_id(engine), reason);
    if (reason == VMTAP_ENDED)
        engine_thread(engine)->depth = 0;
    engine->links += reason == VMTAP_RESUMED ? 1 : back ? -1 : 0;
    engine->chain[engine->links - 1] = thread;
    if (back || engine->walks || !vmtap_frames_wanted(&engine->context))
        return;
    for (int depth = 0; depth < engine->threads[thread].depth; depth++)
        vmtap_thread_frame(&engine->context, (uint64_t)thread + 1, (uint64_t)depth + 1,
                           (uint64_t)depth, engine->threads[thread].labels[depth]);
}

uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000 * MS + (uint64_t)time.tv_nsec;
}

uint64_t cpu_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * 1000 * MS + (uint64_t)time.tv_nsec;
}

void engine_count(struct engine *engine, const char *function, long steps)
{
    uint64_t product = 1;
    engine_call(engine, function);
    /* Each step waits for the last, so all take the same time. */
    while (steps-- > 0) {
        product *= product + 3;
        __asm__ __volatile__("" : "+r"(product));
    }
    engine_return(engine);
}

uint64_t engine_work(struct engine *engine, const char *function, long steps)
{
    uint64_t start = cpu_now();
    engine_count(engine, function, steps);
    return cpu_now() - start;
}

uint64_t engine_spin(struct engine *engine, const char *function, uint64_t nanoseconds)
{
    engine_call(engine, function);
    uint64_t start = now();
    uint64_t taken;
    while ((taken = now() - start) < nanoseconds)
        continue;
    engine_return(engine);
    return taken;
}

uint64_t engine_sleep(struct engine *engine, const char *function, uint64_t nanoseconds)
{
    engine_call(engine, function);
    uint64_t start = now();
    struct timespec time = {(time_t)(nanoseconds / (1000 * MS)), (long)(nanoseconds % (1000 * MS))};
    if (nanosleep(&time, NULL) != 0)
        ck_abort_msg("a sleep was interrupted");
    uint64_t taken = now() - start;
    engine_return(engine);
    return taken;
}

static int shell_status(int status)
{
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int wait_for(pid_t child)
{
    int status;
    if (waitpid(child, &status, 0) != child)
        ck_abort_msg("no child");
    return shell_status(status);
}

int in_child(void (*run)(void))
{
    int status = 0;
    uint64_t deadline = now() + 20000 * MS;
    pid_t child = fork();
    if (child == 0) {
        run();
        _exit(0);
    }
    while (waitpid(child, &status, WNOHANG) == 0) {
        if (now() > deadline)
            kill(child, SIGKILL);
        usleep(1000);
    }
    return shell_status(status);
}

struct track {
    bool running;
    uint64_t time;
    size_t depth;
    uint32_t labels[VMT_MAX_DEPTH];
};

static const char *fold(const struct vmt_reader *reader, const struct track *track)
{
    static char text[VMT_MAX_DEPTH * 16];
    char *at = text;
    *at = '\0';
    for (size_t index = 0; index < track->depth; index++)
        at = stpcpy(stpcpy(at, index ? ";" : ""),
                    vmt_reader_label(reader, track->labels[index]).text);
    return text;
}

static void add(struct totals *sum, const struct totals *more)
{
    sum->time += more->time;
    sum->wait += more->wait;
    sum->calls += more->calls;
    sum->bytes += more->bytes;
    sum->marks += more->marks;
}

static void charge(struct reading *reading, const struct vmt_reader *reader,
                   const struct track *track, const char *stack, struct totals totals)
{
    add(&reading->all, &totals);
    if (stack && strcmp(fold(reader, track), stack) == 0)
        add(&reading->stack, &totals);
}

static void follow_stack(struct track *track, const struct vmt_record *record)
{
    if (record->type == VMT_CONTEXT) {
        track->running = record->as.context.running;
    } else if (record->type == VMT_RUN) {
        track->running = record->as.run.running;
    } else if (record->type == VMT_CALL) {
        track->labels[track->depth++] = record->as.call.function.label;
    } else if (record->type == VMT_RETURN) {
        track->depth--;
    } else if (record->type == VMT_STACK) {
        track->depth = record->as.stack.keep;
        for (size_t index = 0; index < record->count; index++)
            track->labels[track->depth++] = record->labels[index];
    }
    track->time = record->time;
}

struct reading read_recording(const char *path, const char *stack,
                              void (*on_mark)(const char *stack, const char *text, size_t length))
{
    enum { TRACKS = 256 };
    static struct track tracks[TRACKS];
    struct reading reading = {0};
    struct vmt_record record;
    FILE *file = fopen(path, "rb");
    ck_assert_msg(file, "there is no %s", path);
    struct vmt_reader *reader = vmt_reader_new(file);
    for (size_t index = 0; index < TRACKS; index++)
        memset(&tracks[index], 0, offsetof(struct track, labels));
    while ((reading.result = vmt_reader_next(reader, &record)) == VMT_READ_RECORD) {
        struct track *track = &tracks[record.stream % TRACKS];
        struct totals totals = {.calls = record.type == VMT_CALL, .marks = record.type == VMT_MARK};
        if ((reading.process.process.mode & VMT_MODE_TRACE) && track->running &&
            record.time > track->time)
            charge(&reading, reader, track, stack,
                   (struct totals){.time = record.time - track->time});
        follow_stack(track, &record);
        reading.count[record.type]++;
        if (record.type == VMT_PROCESS)
            reading.process = record.as;
        if (record.type == VMT_STATUS)
            reading.status = record.as;
        if (record.type == VMT_COUNTER)
            reading.last_counter = record.as.counter.value;
        if (record.type == VMT_ALLOC)
            totals.bytes = record.as.object.weight;
        if (record.type == VMT_SAMPLE)
            totals =
                (struct totals){.time = record.as.sample.weight, .wait = record.as.sample.wait};
        if (record.type == VMT_MARK && on_mark)
            on_mark(fold(reader, track), record.text, record.count);
        charge(&reading, reader, track, stack, totals);
    }
    vmt_reader_free(reader);
    fclose(file);
    return reading;
}
