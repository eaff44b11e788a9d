/* What the library takes from a host that goes on running, and what it lets the host do. */
#include "engine.h"
#include "unit.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum { MANY = 10000 };

static struct vmtap_context context;
static struct vmtap_context idle[MANY];

static void call(const char *function)
{
    vmtap_function_entry(&context, 1, 1, 0, function);
    vmtap_function_return(&context, 1, 1, 0);
}

static void need_signal_sampler(uint64_t flags, uint64_t interval)
{
    if (RACES_ARE_CHECKED)
        UNIT_SKIP("ThreadSanitizer holds a signal back until a library call");
    int error = START(.path = "a.rec", .flags = flags, .interval_ns = interval);
    if (error == -ENOTSUP)
        UNIT_SKIP("there is no signal sampler");
    ck_assert_int_eq(error, 0);
}

/* Callbacks */

static pthread_t host;
static int callbacks, wrong;
static int descriptor;

static void use_vmtap_and_a_descriptor(struct vmtap_context *unused)
{
    (void)unused;
    struct vmtap_counter *counter = vmtap_counter_new(&context, "lazy");
    vmtap_counter_add(counter, 1);
    vmtap_counter_free(counter);
    vmtap_mark(&context, 1, "callback", "");
    int dumped = vmtap_dump(NULL);
    wrong += !pthread_equal(pthread_self(), host) || write(descriptor, "x", 1) != 1 ||
             (dumped != 0 && dumped != -ESRCH);
    callbacks++;
}

static void logger(const char *message)
{
    wrong += !strstr(message, "blocks SIGURG");
    use_vmtap_and_a_descriptor(NULL);
}

static void run_until_called_back(const struct vmtap_engine *engine, int times)
{
    host = pthread_self();
    descriptor = open("theirs", O_WRONLY | O_CREAT, 0600);
    vmtap_context_new(&context, 1, "host", engine, 0);
    vmtap_execute_begin(&context, 1, "run");
    while (callbacks < times)
        call(label("f"));
    vmtap_set_logger(NULL);
    ck_assert_int_eq(vmtap_stop(), 0);
    ck_assert_int_eq(wrong, 0);
    ck_assert_uint_ge(read_recording("a.rec", NULL, NULL).all.marks, times);
    vmtap_context_free(&context, 1);
}

/* It is the timer thread that finds the signal blocked. */
START_TEST(the_logger_runs_on_a_thread_of_the_hosts_and_may_call_vmtap)
{
    sigset_t urgent;
    sigemptyset(&urgent);
    sigaddset(&urgent, SIGURG);
    pthread_sigmask(SIG_BLOCK, &urgent, NULL);
    vmtap_set_logger(logger);
    need_signal_sampler(VMTAP_NATIVE, MS);
    run_until_called_back(NULL, 1);
}

START_TEST(refresh_runs_on_the_engines_thread_and_may_call_vmtap)
{
    static const struct vmtap_engine engine = {.size = sizeof engine,
                                               .refresh = use_vmtap_and_a_descriptor};
    ck_assert_int_eq(START(.path = "a.rec"), 0);
    run_until_called_back(&engine, 20);
}

/* Sleeps */

START_TEST(the_signal_sampler_lets_sleeps_run_to_their_end_and_counts_them)
{
    enum { SLEEPS = 400 };
    struct engine *engine = engine_new(true, 0);
    int cut = 0;
    uint64_t slept = 0;
    need_signal_sampler(VMTAP_NATIVE, MS / 5);
    engine_begin(engine);
    for (int round = 0; round < SLEEPS; round++) {
        engine_spin(engine, label("work"), MS / 2);
        engine_call(engine, label("sleep"));
        uint64_t start = now();
        cut += round % 2 ? poll(NULL, 0, 4) != 0 : usleep(4000) != 0;
        slept += now() - start;
        engine_return(engine);
    }
    ck_assert_int_eq(vmtap_stop(), 0);
    ck_assert_int_le(cut, SLEEPS / 100);
    struct reading reading = read_recording("a.rec", "sleep", NULL);
    uint64_t unseen = read_recording("a.rec", "[not sampled]", NULL).stack.time;
    ck_assert_double_gt((double)(reading.stack.wait + unseen), 0.8 * (double)slept);
    ck_assert_double_gt((double)reading.stack.wait, 0.3 * (double)slept);
    ck_assert_uint_gt(read_recording("a.rec", "work", NULL).stack.time, 0);
    engine_free(engine);
}

/* Labels */

START_TEST(a_stack_from_an_earlier_recording_is_never_shown)
{
    const char *old = vmtap_label_new("returned", NULL, 0);
    vmtap_context_new(&context, 1, "host", NULL, 0);
    ck_assert_int_eq(START(.path = "a.rec", .flags = VMTAP_TRACE), 0);
    vmtap_execute_begin(&context, 1, "run");
    vmtap_function_entry(&context, 1, 1, 0, old);
    ck_assert_int_eq(vmtap_stop(), 0);
    vmtap_function_return(&context, 1, 1, 0);
    vmtap_execute_end(&context, 1, "run");
    ck_assert(!START(.path = "a.rec", .flags = VMTAP_TRACE) && !vmtap_pause() && !vmtap_resume());
    vmtap_execute_begin(&context, 1, "run");
    call(label("f"));
    ck_assert_int_eq(vmtap_stop(), 0);
    char bytes[4096];
    ssize_t size = read(open("a.rec", O_RDONLY), bytes, sizeof bytes);
    ck_assert(size > 0 && !memmem(bytes, (size_t)size, old, strlen(old)));
    ck_assert_uint_eq(read_recording("a.rec", "f", NULL).stack.calls, 1);
    vmtap_context_free(&context, 1);
    vmtap_label_free(old);
}

/* Step 3 of <vmtap/stack.h>. */
static bool still_holds(const struct vmtap_stack *stack, uint32_t sequence, int32_t depth)
{
    return stack->depth >= depth && stack->sequence == sequence;
}

/* The sequence alone does not vouch for a label: a pop leaves it as it was. */
START_TEST(a_reader_of_the_pseudo_stack_notices_each_way_that_a_label_can_go)
{
    struct engine *engine = engine_new(false, 0);
    ck_assert_int_eq(START(.path = "a.rec", .interval_ns = 9000 * MS), 0);
    engine_begin(engine);
    const struct vmtap_stack *stack = vmtap_context_stack(&engine->context);
    for (int way = 0; way < 5; way++) {
        engine_call(engine, label("base"));
        engine_switch(engine, 1, VMTAP_RESUMED);
        engine_call(engine, label("outer"));
        engine_call(engine, label("read"));
        uint32_t sequence = stack->sequence;
        int32_t depth = stack->depth;
        ck_assert_int_eq(depth, way + 3);
        if (way == 0 || way == 1)
            engine_return(engine);
        if (way == 1)
            engine_call(engine, label("other"));
        if (way == 2)
            engine_unwind(engine, 0);
        if (way == 3)
            engine_switch(engine, 0, VMTAP_ENDED);
        ck_assert_int_eq(still_holds(stack, sequence, depth), way == 4);
        ck_assert(way != 0 || stack->sequence == sequence);
        if (way != 3)
            engine_switch(engine, 0, VMTAP_ENDED);
    }
    ck_assert_int_eq(vmtap_stop(), 0);
    engine_free(engine);
}

/* Many contexts */

static void make_idle_contexts(void)
{
    for (int at = 0; at < MANY; at++) {
        vmtap_context_new(&idle[at], 1, "idle", NULL, 0);
        vmtap_mark(&idle[at], 1, "made", "");
    }
}

START_TEST(idle_contexts_leave_the_buffer_to_the_one_that_runs)
{
    struct reading reading;
    ck_assert_int_eq(START(.path = "a.rec", .last_bytes = 1 << 20), 0);
    make_idle_contexts();
    struct engine *engine = engine_new(true, 0);
    engine_begin(engine);
    uint64_t deadline = now() + 20000 * MS;
    do {
        engine_spin(engine, label("busy"), 50 * MS);
        ck_assert_int_eq(vmtap_dump(NULL), 0);
        reading = read_recording("a.rec", "busy", NULL);
    } while (!reading.stack.time && now() < deadline);
    ck_assert_uint_gt(reading.stack.time, 0);
    engine_free(engine);
}

static uint64_t cost_of_contexts(int count)
{
    uint64_t start = cpu_now();
    for (int made = 0; made < count; made++) {
        vmtap_context_new(&context, 1, "request", NULL, 0);
        vmtap_mark(&context, 1, "made", "");
        vmtap_context_free(&context, 1);
    }
    return cpu_now() - start;
}

/* A search of all blocks would make it a hundred times as much. */
START_TEST(a_context_costs_no_more_once_a_flight_recorder_is_full)
{
    ck_assert_int_eq(START(.path = "a.rec", .last_bytes = 32 << 20), 0);
    uint64_t empty = cost_of_contexts(5000);
    cost_of_contexts(30000);
    ck_assert_uint_lt(cost_of_contexts(5000), 10 * empty);
    ck_assert_int_eq(vmtap_stop(), 0);
    ck_assert_uint_gt(read_recording("a.rec", NULL, NULL).status.status.discarded_bytes, 0);
}

static long faults_of_a_fork(void)
{
    int status;
    struct rusage usage;
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    ck_assert_int_eq(wait4(child, &status, 0, &usage), child);
    return usage.ru_minflt;
}

START_TEST(a_fork_touches_no_idle_context_whether_recorded_or_not)
{
    long alone = faults_of_a_fork();
    make_idle_contexts();
    ck_assert_int_lt(faults_of_a_fork(), alone + 100);
    ck_assert_int_eq(START(.path = "a.rec"), 0);
    ck_assert_int_lt(faults_of_a_fork(), alone + 100);
}

static long mapped_kilobytes(void)
{
    char text[64] = "";
    int fd = open("/proc/self/statm", O_RDONLY);
    if (read(fd, text, sizeof text - 1) <= 0)
        UNIT_SKIP("there is no /proc");
    close(fd);
    return strtol(text, NULL, 10) * (sysconf(_SC_PAGESIZE) / 1024);
}

/* The sleep has the timer copy a stack and a counter, and the writer free blocks. */
START_TEST(a_recording_takes_little_address_space_beside_its_buffer)
{
    if (VMT_TEST_BUILD || getenv("EMULATED"))
        UNIT_SKIP("a sanitizer or an emulator maps far more");
    struct engine *engine = engine_new(true, 0);
    long before = mapped_kilobytes();
    ck_assert_int_eq(START(.path = "a.rec", .buffer_bytes = 1 << 20), 0);
    vmtap_counter_new(&engine->context, "count");
    engine_begin(engine);
    for (int marks = 0; marks < 10000; marks++)
        vmtap_mark(&engine->context, 1, "mark", "text");
    engine_sleep(engine, label("sleep"), 250 * MS);
    ck_assert_int_lt(mapped_kilobytes() - before, 5 << 10);
}

UNIT_MAIN("living", the_logger_runs_on_a_thread_of_the_hosts_and_may_call_vmtap,
          refresh_runs_on_the_engines_thread_and_may_call_vmtap,
          the_signal_sampler_lets_sleeps_run_to_their_end_and_counts_them,
          a_stack_from_an_earlier_recording_is_never_shown,
          a_reader_of_the_pseudo_stack_notices_each_way_that_a_label_can_go,
          idle_contexts_leave_the_buffer_to_the_one_that_runs,
          a_context_costs_no_more_once_a_flight_recorder_is_full,
          a_fork_touches_no_idle_context_whether_recorded_or_not,
          a_recording_takes_little_address_space_beside_its_buffer)
