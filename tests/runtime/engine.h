/* A make-believe engine for the library's tests, and a plain reading of what it recorded. */
#ifndef VMT_TESTS_ENGINE_H
#define VMT_TESTS_ENGINE_H

#include "format/lock.h"
#include "format/reader.h"

#include <vmtap.h>

#ifdef __SANITIZE_THREAD__
#define RACES_ARE_CHECKED 1
#else
#define RACES_ARE_CHECKED 0
#endif

#ifdef VMT_LINUX
#define HAS_LINUX 1
#else
#define HAS_LINUX 0
#endif

enum { ENGINE_THREADS = 6, ENGINE_DEPTH = 1300 };

/* Thread ids and frame ids are indexes plus one, so every thread reuses the same frame ids. */
struct engine {
    struct vmtap_context context;
    struct engine_thread {
        int depth;
        const char *labels[ENGINE_DEPTH];
    } threads[ENGINE_THREADS];
    int chain[ENGINE_THREADS];
    int links;
    bool walks;
};

/* One label for each name, for as long as the test runs. */
const char *label(const char *name);

struct engine *engine_new(bool walks, unsigned flags);
void engine_free(struct engine *engine);
void engine_begin(struct engine *engine);
void engine_end(struct engine *engine);
struct engine_thread *engine_thread(struct engine *engine);
uint64_t engine_thread_id(const struct engine *engine);
void engine_call(struct engine *engine, const char *function);
void engine_return(struct engine *engine);
void engine_unwind(struct engine *engine, int depth);
/* Thread is an index; it is ignored when `reason` gives the resumer back its turn. */
void engine_switch(struct engine *engine, int thread, enum vmtap_switch reason);

uint64_t now(void);
/* The CPU clock of the calling thread. */
uint64_t cpu_now(void);
/* Calls `function`, which takes steps of about a nanosecond and makes no system call. */
void engine_count(struct engine *engine, const char *function, long steps);
/* The same, and returns the CPU time that this took. */
uint64_t engine_work(struct engine *engine, const char *function, long steps);
/* Calls `function`, which spins or sleeps. Returns the time that this really took. */
uint64_t engine_spin(struct engine *engine, const char *function, uint64_t nanoseconds);
uint64_t engine_sleep(struct engine *engine, const char *function, uint64_t nanoseconds);

#define MS UINT64_C(1000000)
#define START(...)                                                                                 \
    vmtap_start(&(struct vmtap_options){.size = sizeof(struct vmtap_options), __VA_ARGS__})

/* The status of a child, as a shell gives it. */
int wait_for(pid_t child);
/* Runs `run` in a child, which is killed if it has not ended after 20 s, and returns its status. */
int in_child(void (*run)(void));

struct totals {
    uint64_t time, wait, calls, bytes, marks;
};

struct reading {
    enum vmt_read result;
    uint64_t count[VMT_RETURN + 1];
    union vmt_fields process, status;
    int64_t last_counter;
    /* Of the stack that was asked for, `outer;inner`, and of all stacks. */
    struct totals stack, all;
};

/* `on_mark`, if given, sees the stack and the text of each mark. */
struct reading read_recording(const char *path, const char *stack,
                              void (*on_mark)(const char *stack, const char *text, size_t length));

#endif
