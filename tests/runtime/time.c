/* The samplers and the clocks on a machine that does not give them what they ask for. */
#include "engine.h"
#include "runtime/sample/meter.h"
#include "unit.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

static struct engine *engine;

static double points(uint64_t part, uint64_t whole)
{
    return 100 * (double)part / (double)whole;
}

static struct totals totals_of(const char *stack)
{
    return read_recording("a.rec", stack, NULL).stack;
}

static uint64_t on_cpu(struct totals totals)
{
    return totals.time - totals.wait;
}

static void share_one_cpu_with_three_spinners(pid_t spinners[3])
{
#ifdef __linux__
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ck_assert_int_eq(sched_setaffinity(0, sizeof one, &one), 0);
#endif
    for (int at = 0; at < 3; at++) {
        if ((spinners[at] = fork()) == 0) {
            alarm(120);
            for (;;)
                continue;
        }
    }
}

static void expect_true_shares_beside_spinners(uint64_t flags)
{
    pid_t spinners[3];
    const char *three = label("three");
    const char *one = label("one");
    if (RACES_ARE_CHECKED)
        UNIT_SKIP("ThreadSanitizer holds signals back, and makes the thread sleep for its locks");
    if (!HAS_LINUX)
        UNIT_SKIP("POSIX cannot tell a thread that sleeps from one that waits for a CPU");
    share_one_cpu_with_three_spinners(spinners);
    engine = engine_new(true, 0);
    if (START(.path = "a.rec", .flags = flags, .interval_ns = MS / 2) == -ENOTSUP)
        UNIT_SKIP("there is no signal sampler");
    engine_begin(engine);
    engine_call(engine, label("main"));
    uint64_t start = cpu_now();
    while (cpu_now() - start < 1500 * MS) {
        for (int round = 0; round < 200; round++) {
            engine_count(engine, three, 3 * 200000);
            engine_count(engine, one, 200000);
        }
    }
    uint64_t truth = cpu_now() - start;
    ck_assert_int_eq(vmtap_stop(), 0);
    for (int at = 0; at < 3; at++)
        kill(spinners[at], SIGKILL);
    uint64_t all = on_cpu(read_recording("a.rec", NULL, NULL).all);
    ck_assert_double_eq_tol(points(all, truth), 95.5, 5.5);
    ck_assert_double_eq_tol(points(on_cpu(totals_of("main;three")), all), 75, 3);
    ck_assert_double_eq_tol(points(on_cpu(totals_of("main;one")), all), 25, 3);
    ck_assert_double_lt(points(on_cpu(totals_of("main")), all), 3);
}

START_TEST(beside_three_spinners_the_shares_and_the_total_of_cpu_time_are_true)
{
    expect_true_shares_beside_spinners(0);
}

START_TEST(so_they_are_with_the_signal_sampler)
{
    expect_true_shares_beside_spinners(VMTAP_NATIVE);
}

/* As under a quota, the whole process runs for a fifth of the time. */
START_TEST(time_in_which_the_process_was_stopped_is_not_sampled_and_not_on_the_cpu)
{
    pid_t self = getpid();
    pid_t throttle = fork();
    for (int round = 0; throttle == 0 && round < 6; round++) {
        usleep(40000);
        kill(self, SIGSTOP);
        usleep(160000);
        kill(self, SIGCONT);
    }
    if (throttle == 0)
        _exit(0);
    engine = engine_new(true, 0);
    /* A stop that finds a tick unanswered has a certain stack, so the ticks are few. */
    ck_assert_int_eq(START(.path = "a.rec", .interval_ns = 60 * MS), 0);
    engine_begin(engine);
    uint64_t start = cpu_now();
    while (waitpid(throttle, NULL, WNOHANG) == 0)
        engine_count(engine, label("work"), 20000);
    ck_assert_int_eq(vmtap_stop(), 0);
    uint64_t truth = cpu_now() - start;
    struct reading reading = read_recording("a.rec", "[not sampled]", NULL);
    ck_assert_uint_le(on_cpu(reading.all), truth + 2 * MS);
    ck_assert_double_gt(points(reading.stack.time, reading.all.time), 10);
}

START_TEST(short_work_between_sleeps_gets_the_cpu_time_and_the_sleeps_get_none)
{
    engine = engine_new(true, 0);
    ck_assert_int_eq(START(.path = "a.rec"), 0);
    engine_begin(engine);
    uint64_t start = cpu_now();
    for (int round = 0; round < 600; round++) {
        engine_count(engine, label("work"), 400000);
        engine_sleep(engine, label("sleep"), 2 * MS);
    }
    ck_assert_int_eq(vmtap_stop(), 0);
    uint64_t truth = cpu_now() - start;
    ck_assert_double_eq_tol(points(on_cpu(read_recording("a.rec", NULL, NULL).all), truth), 90.5,
                            10.5);
    ck_assert_double_lt(points(on_cpu(totals_of("sleep")), truth), 20);
    ck_assert_double_gt(
        points(on_cpu(totals_of("work")) + on_cpu(totals_of("[not sampled]")), truth), 65);
}

/* The thread has used 1 ms of CPU when it is weighed up to a tick 20 ms before the latest reading.
 */
START_TEST(a_reading_that_is_newer_than_its_tick_does_not_spoil_later_samples)
{
    const uint64_t start = 1000 * MS;
    struct vmt_meter meter = {.read_at = start + 21 * MS, .off = start + 20 * MS};
    struct vmt_meter_point mark = {start, start};
    vmt_meter_weigh(&meter, &mark, start + MS, MS, VMT_ASLEEP);
    mark.time = start + 21 * MS;
    meter.read_at = start + 22 * MS;
    struct vmt_weights running = vmt_meter_weigh(&meter, &mark, start + 22 * MS, MS, VMT_ITSELF);
    ck_assert(running.seen == MS && running.wait == 0);
}

static void *copy_fifo_to_file(void *fifo)
{
    char bytes[4096];
    int file = open("a.rec", O_WRONLY | O_CREAT, 0600);
    fcntl(*(int *)fifo, F_SETFL, 0);
    for (ssize_t size; (size = read(*(int *)fifo, bytes, sizeof bytes)) > 0;)
        if (write(file, bytes, (size_t)size) != size)
            abort();
    return NULL;
}

START_TEST(ticks_go_on_while_the_output_takes_nothing)
{
    char text[4000] = "";
    pthread_t copier;
    ck_assert_int_eq(mkfifo("fifo", 0600), 0);
    int fifo = open("fifo", O_RDONLY | O_NONBLOCK);
    engine = engine_new(true, 0);
    ck_assert_int_eq(START(.path = "fifo"), 0);
    engine_begin(engine);
    memset(text, 'x', sizeof text - 1);
    for (int marks = 0; marks < 100; marks++)
        vmtap_mark(&engine->context, 1, "more than a pipe holds", text);
    uint64_t start = cpu_now();
    for (int calls = 0; calls < 3000; calls++)
        engine_count(engine, label("stalled"), 100000);
    uint64_t truth = cpu_now() - start;
    ck_assert_int_eq(pthread_create(&copier, NULL, copy_fifo_to_file, &fifo), 0);
    engine_work(engine, label("after"), 40000000);
    ck_assert_int_eq(vmtap_stop(), 0);
    pthread_join(copier, NULL);
    ck_assert_double_eq_tol(points(on_cpu(totals_of("stalled")), truth), 100, 15);
}

#ifdef __linux__
static void trace_a_sleep(void)
{
    START(.path = "a.rec", .flags = VMTAP_TRACE);
    uint64_t truth = engine_sleep(engine, label("sleep"), 200 * MS);
    vmtap_stop();
    struct reading reading = read_recording("a.rec", "sleep", NULL);
    _exit(points(reading.stack.time, truth) < 99 || reading.stack.time > truth + 50 * MS ||
          reading.status.status.active < reading.stack.time ||
          reading.status.status.active > truth + 2000 * MS);
}

/* The child inherits a measurement of the cycle counter against the parent's clock. */
START_TEST(a_child_in_another_time_namespace_traces_true_times)
{
    enum { NEW_TIME = 0x80 };
    static const char offset[] = "monotonic 100000 0\n";
    engine = engine_new(true, 0);
    engine_begin(engine);
    ck_assert(START(.path = "a.rec", .flags = VMTAP_TRACE) == 0 && vmtap_stop() == 0);
    if (RACES_ARE_CHECKED || getenv("EMULATED") || unshare(NEW_TIME) != 0) {
        ck_assert_msg(!getenv("CI") || RACES_ARE_CHECKED || getenv("EMULATED"), "unshare failed");
        UNIT_SKIP("a time namespace needs root, and a child that can start threads");
    }
    int offsets = open("/proc/self/timens_offsets", O_WRONLY);
    ck_assert_int_eq(write(offsets, offset, strlen(offset)), strlen(offset));
    ck_assert_int_eq(in_child(trace_a_sleep), 0);
}
#else
START_TEST(a_child_in_another_time_namespace_traces_true_times)
{
    UNIT_SKIP("only Linux has time namespaces");
}
#endif

UNIT_MAIN("time", beside_three_spinners_the_shares_and_the_total_of_cpu_time_are_true,
          so_they_are_with_the_signal_sampler,
          time_in_which_the_process_was_stopped_is_not_sampled_and_not_on_the_cpu,
          short_work_between_sleeps_gets_the_cpu_time_and_the_sleeps_get_none,
          a_reading_that_is_newer_than_its_tick_does_not_spoil_later_samples,
          ticks_go_on_while_the_output_takes_nothing,
          a_child_in_another_time_namespace_traces_true_times)
