/* The recorder's controls, and how it lives with the process around it. */
#include "engine.h"
#include "unit.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static struct engine *engine;

static void begin(void)
{
    engine = engine_new(true, 0);
    engine_begin(engine);
    engine_call(engine, label("main"));
}

static void call(const char *name, int times)
{
    const char *function = label(name);
    while (times-- > 0) {
        engine_call(engine, function);
        engine_return(engine);
    }
}

static uint64_t calls(const char *path, const char *stack)
{
    return read_recording(path, stack, NULL).stack.calls;
}

START_TEST(controls_say_what_is_wrong_and_keep_errno)
{
    struct stat file;
    begin();
    errno = EDOM;
    int results[] = {vmtap_stop(),
                     vmtap_pause(),
                     vmtap_dump(NULL),
                     START(.path = "no/such/folder"),
                     START(.path = "/dev/full"),
                     START(.interval_ns = 999),
                     START(.flags = 1U << 30),
                     vmtap_start(NULL),
                     vmtap_start(NULL),
                     vmtap_dump("other.rec"),
                     vmtap_stop(),
                     errno};
    int expected[] = {-ESRCH,  -ESRCH, -ESRCH,    -ENOENT, -ENOSPC, -EINVAL,
                      -EINVAL, 0,      -EALREADY, -EINVAL, 0,       EDOM};
    ck_assert_mem_eq(results, expected, sizeof expected);
    ck_assert_int_eq(stat("vmtap.rec", &file), 0);
    ck_assert_uint_eq(file.st_mode & 0777, 0600);
}

START_TEST(a_pause_leaves_out_its_calls_and_its_time)
{
    begin();
    ck_assert_int_eq(START(.path = "a.rec", .flags = VMTAP_TRACE), 0);
    call("before", 3);
    ck_assert_int_eq(vmtap_pause(), 0);
    call("during", 3);
    uint64_t paused = engine_sleep(engine, label("during"), 500 * MS);
    ck_assert_int_eq(vmtap_resume(), 0);
    call("after", 2);
    ck_assert_int_eq(vmtap_dump(NULL), 0);
    ck_assert_uint_eq(calls("a.rec", "main;after"), 2);
    ck_assert_int_eq(vmtap_stop(), 0);
    struct reading reading = read_recording("a.rec", "main;before", NULL);
    ck_assert_uint_eq(reading.stack.calls, 3);
    ck_assert_uint_eq(reading.all.calls, 5);
    ck_assert_uint_lt(reading.all.time, paused);
}

START_TEST(a_duration_finishes_the_file_while_the_program_runs_on)
{
    begin();
    ck_assert_int_eq(START(.path = "a.rec", .duration_ns = 50 * MS), 0);
    while (vmtap_dump(NULL) == 0)
        engine_sleep(engine, label("nap"), MS);
    ck_assert_int_eq(read_recording("a.rec", NULL, NULL).result, VMT_READ_END);
    ck_assert_int_eq(START(.path = "b.rec"), 0);
    ck_assert_int_eq(vmtap_stop(), 0);
}

static atomic_int cycling = 2;
static atomic_int starts, stops, refusals, failures;

static void count(int result, int refusal, atomic_int *successes)
{
    if (result == 0 && successes)
        ++*successes;
    refusals += result == refusal;
    failures += result != 0 && result != refusal;
}

/* Two of these race, so either may stop what the other began. */
static void *cycle(void *unused)
{
    for (int round = 0; starts < 10000; round++) {
        count(START(.path = "/dev/null", .flags = round % 2 ? VMTAP_TRACE : 0,
                    .alloc_bytes = round % 3, .last_ns = round % 5 ? 0 : MS),
              -EALREADY, &starts);
        if (round % 7 == 0) {
            count(vmtap_pause(), -ESRCH, NULL);
            count(vmtap_resume(), -ESRCH, NULL);
            count(vmtap_dump(NULL), -ESRCH, NULL);
        }
        sched_yield();
        count(vmtap_stop(), -ESRCH, &stops);
    }
    cycling--;
    return unused;
}

START_TEST(ten_thousand_starts_and_stops_from_two_threads_leave_nothing_behind)
{
    pthread_t controllers[2];
    begin();
    int lowest_free = dup(0);
    close(lowest_free);
    for (int at = 0; at < 2; at++)
        ck_assert_int_eq(pthread_create(&controllers[at], NULL, cycle, NULL), 0);
    for (uint64_t object = 16; cycling; object += 16) {
        call("f", 20);
        vmtap_object_alloc(&engine->context, 1, object, 16, "thing");
        vmtap_object_free(&engine->context, 1, object, 16, "thing");
        if (object % 256 == 0)
            usleep(1);
    }
    for (int at = 0; at < 2; at++)
        pthread_join(controllers[at], NULL);
    ck_assert_int_eq(failures, 0);
    ck_assert_int_eq(stops, starts);
    ck_assert_int_gt(refusals, 0);
    ck_assert_int_eq(dup(0), lowest_free);
    call("f", 1);
    ck_assert_uint_eq(vmtap_word_.bits.all, 0);
    ck_assert_uint_eq(engine->context.quiet, 0);
    engine_free(engine);
}

/* Neither ThreadSanitizer nor qemu-user 7.2 supports a new thread after a fork. */
static bool children_can_record(void)
{
#ifdef __SANITIZE_THREAD__
    return false;
#else
    return !getenv("EMULATED");
#endif
}

START_TEST(a_thousand_children_leave_the_parent_whole_and_write_their_own_files)
{
    char path[64];
    begin();
    ck_assert_int_eq(START(.path = "a.rec", .flags = VMTAP_TRACE), 0);
    for (int round = 0; round < 1000; round++) {
        call("parent", 10);
        bool records = children_can_record() && round % 50 == 0;
        pid_t child = fork();
        if (child == 0 && records) {
            call("child", 7);
            _exit(vmtap_stop() != 0);
        }
        if (child == 0 && round % 50 == 1)
            execl("/bin/true", "true", (char *)NULL);
        if (child == 0)
            _exit(0);
        ck_assert_int_eq(wait_for(child), 0);
        snprintf(path, sizeof path, "a.rec.%d", (int)child);
        if (!records)
            ck_assert_int_ne(access(path, F_OK), 0);
        else
            ck_assert(calls(path, "main;child") == 7 && calls(path, "main;parent") == 0);
    }
    ck_assert_int_eq(vmtap_stop(), 0);
    struct reading reading = read_recording("a.rec", "main;parent", NULL);
    ck_assert(reading.result == VMT_READ_END && reading.stack.calls == 10000 &&
              reading.all.calls == 10000);
}

/* Each runs in a child, which may be killed and may close the descriptors of the test itself. */
static void close_everything(void)
{
    begin();
    START(.path = "a.rec", .flags = VMTAP_TRACE);
    call("before", 5);
    for (int fd = 3; fd < 256; fd++)
        close(fd);
    for (int fd = 3; fd < 32; fd++)
        open("theirs", O_WRONLY | O_CREAT | O_APPEND, 0600);
    call("after", 5);
    _exit(chdir("/") || vmtap_stop());
}

START_TEST(closing_all_descriptors_harms_neither_file)
{
    struct stat theirs;
    ck_assert_int_eq(in_child(close_everything), 0);
    ck_assert(stat("theirs", &theirs) == 0 && theirs.st_size == 0);
    ck_assert_uint_eq(calls("a.rec", "main;after"), 5);
}

static void fill_the_disk(void)
{
    begin();
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100000, 100000});
    START(.path = "a.rec", .flags = VMTAP_TRACE);
    call("f", 1000000);
    _exit(vmtap_stop() != -EFBIG);
}

START_TEST(a_full_disk_leaves_the_program_unharmed_and_the_file_readable)
{
    ck_assert_int_eq(in_child(fill_the_disk), 0);
    struct reading reading = read_recording("a.rec", "main;f", NULL);
    ck_assert(reading.result == VMT_READ_CUT && reading.stack.calls > 1000);
}

static void crash_in_flight(void)
{
    begin();
    signal(SIGABRT, SIG_DFL);
    START(.path = "a.rec", .flags = VMTAP_TRACE, .last_bytes = 64 << 10);
    call("old", 100000);
    vmtap_dump("asked.rec");
    call("new", 100000);
    call("last", 1);
    abort();
}

START_TEST(a_flight_recorder_keeps_the_newest_and_writes_on_request_and_on_a_crash)
{
    struct stat file;
    ck_assert_int_eq(in_child(crash_in_flight), 128 + SIGABRT);
    ck_assert_uint_gt(calls("asked.rec", "main;old"), 1000);
    struct reading reading = read_recording("a.rec", "main;last", NULL);
    ck_assert(reading.result == VMT_READ_END && reading.stack.calls == 1);
    ck_assert(reading.status.status.discarded_bytes > 0 && !reading.status.status.dropped_events);
    ck_assert_uint_eq(calls("a.rec", "main;old"), 0);
    ck_assert(stat("a.rec", &file) == 0 && file.st_size < 66 << 10);
}

START_TEST(a_full_buffer_drops_records_and_counts_them)
{
    begin();
    ck_assert_int_eq(START(.path = "a.rec", .flags = VMTAP_TRACE, .buffer_bytes = 64 << 10), 0);
    char text[4000] = "";
    memset(text, 'x', sizeof text - 1);
    for (int marks = 0; marks < 5000; marks++)
        vmtap_mark(&engine->context, 1, "mark", text);
    ck_assert_int_eq(vmtap_stop(), 0);
    struct reading reading = read_recording("a.rec", "main", NULL);
    ck_assert_uint_gt(reading.status.status.dropped_events, 0);
    ck_assert_uint_ge(reading.status.status.dropped_events + reading.stack.marks, 5000);
    ck_assert_uint_eq(reading.stack.marks, reading.all.marks);
}

START_TEST(many_quiet_contexts_fit_a_small_buffer)
{
    struct engine *engines[200];
    ck_assert_int_eq(START(.path = "a.rec", .buffer_bytes = 1 << 20), 0);
    for (int index = 0; index < 200; index++) {
        engines[index] = engine_new(true, 0);
        vmtap_mark(&engines[index]->context, 1, "hello", "");
    }
    ck_assert_int_eq(vmtap_stop(), 0);
    ck_assert_uint_eq(read_recording("a.rec", NULL, NULL).all.marks, 200);
    for (int index = 0; index < 200; index++)
        engine_free(engines[index]);
}

START_TEST(a_forbidden_context_records_and_publishes_nothing)
{
    setenv("VMTAP_RECORD", "a.rec", 1);
    setenv("VMTAP_TRACE", "1", 1);
    setenv("VMTAP_ALLOC", "1", 1);
    vmtap_word_.bits.part.stack__publish = 1;
    engine = engine_new(true, VMTAP_FORBIDDEN);
    vmtap_counter_add(vmtap_counter_new(&engine->context, "secret"), 1);
    engine_begin(engine);
    call("secret", 5);
    vmtap_mark(&engine->context, 1, "secret", "secret");
    vmtap_object_alloc(&engine->context, 1, 16, 16, "secret");
    vmtap_gc_phase_begin(&engine->context, 0, 0, "secret", 1);
    ck_assert_ptr_null(engine->context.stack);
    ck_assert_int_eq(vmtap_stop(), 0);
    struct reading reading = read_recording("a.rec", NULL, NULL);
    for (int type = VMT_CONTEXT; type <= VMT_RETURN; type++)
        ck_assert_uint_eq(reading.count[type], 0);
}

START_TEST(counters_work_with_and_without_a_profiler)
{
    begin();
    vmtap_counter_add(NULL, 1);
    vmtap_counter_reset(NULL, 1);
    vmtap_counter_free(NULL);
    ++*vmtap_counter_cell(NULL);
    struct vmtap_counter *counter = vmtap_counter_new(&engine->context, "rows");
    vmtap_counter_reset(counter, -50);
    ck_assert_int_eq(START(.path = "a.rec"), 0);
    vmtap_counter_add(counter, 5);
    __atomic_fetch_add(vmtap_counter_cell(counter), 3, __ATOMIC_RELAXED);
    vmtap_counter_free(counter);
    ck_assert_int_eq(vmtap_stop(), 0);
    ck_assert_int_eq(read_recording("a.rec", NULL, NULL).last_counter, -42);
}

START_TEST(a_long_label_keeps_both_ends_and_stays_apart_from_its_twin)
{
    char name[400] = "";
    memset(name, 'a', sizeof name - 1);
    const char *one = vmtap_label_new(name, "file.lua", 12);
    name[200] = 'b';
    const char *twin = vmtap_label_new(name, "file.lua", 12);
    ck_assert_uint_le(strlen(one), VMTAP_LABEL_MAX);
    ck_assert_str_eq(one + strlen(one) - 15, "a (file.lua:12)");
    ck_assert_str_ne(one, twin);
    ck_assert_uint_ne(vmtap_label_id(one), vmtap_label_id(twin));
    vmtap_label_free(one);
    vmtap_label_free(twin);
}

UNIT_MAIN("control", controls_say_what_is_wrong_and_keep_errno,
          a_pause_leaves_out_its_calls_and_its_time,
          a_duration_finishes_the_file_while_the_program_runs_on,
          ten_thousand_starts_and_stops_from_two_threads_leave_nothing_behind,
          a_thousand_children_leave_the_parent_whole_and_write_their_own_files,
          closing_all_descriptors_harms_neither_file,
          a_full_disk_leaves_the_program_unharmed_and_the_file_readable,
          a_flight_recorder_keeps_the_newest_and_writes_on_request_and_on_a_crash,
          a_full_buffer_drops_records_and_counts_them, many_quiet_contexts_fit_a_small_buffer,
          a_forbidden_context_records_and_publishes_nothing,
          counters_work_with_and_without_a_profiler,
          a_long_label_keeps_both_ends_and_stays_apart_from_its_twin)
