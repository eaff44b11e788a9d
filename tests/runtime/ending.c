/* However the host or one of its threads ends, it ends as it would alone. */
#include "engine.h"
#include "unit.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>

static struct engine *engine;
static int variant;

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

static void set_handler(int number, void (*handler)(int))
{
    sigaction(number, &(struct sigaction){.sa_handler = handler}, NULL);
}

static off_t size_of(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 ? file.st_size : -1;
}

/* Threads */

static atomic_bool reached_the_end;

static void *use_everything_while_cancelled(void *unused)
{
    pthread_cancel(pthread_self());
    START(.path = "a.rec", .flags = VMTAP_TRACE | VMTAP_PERF_MAP, .last_ns = 1000 * MS);
    begin();
    vmtap_code_load(&engine->context, 1, 4096, 16, label("code"));
    vmtap_counter_free(vmtap_counter_new(&engine->context, "count"));
    call("f", 100000);
    reached_the_end = !vmtap_dump("b.rec") && !vmtap_pause() && !vmtap_resume() && !vmtap_stop();
    pthread_testcancel();
    return unused;
}

START_TEST(no_call_is_a_point_of_cancellation)
{
    pthread_t thread;
    void *result;
    char map[64];
    ck_assert_int_eq(pthread_create(&thread, NULL, use_everything_while_cancelled, NULL), 0);
    pthread_join(thread, &result);
    snprintf(map, sizeof map, "/tmp/perf-%d.map", (int)getpid());
    ck_assert_int_eq(unlink(map), 0);
    ck_assert(reached_the_end && result == PTHREAD_CANCELED);
    engine_free(engine);
}

static void *end_inside_a_call(void *unused)
{
    engine_begin(engine);
    engine_call(engine, label("last"));
    usleep(100000);
    return unused;
}

START_TEST(a_thread_that_is_gone_gains_no_time_in_any_mode)
{
    static const uint64_t modes[] = {0, VMTAP_TRACE, VMTAP_NATIVE};
    for (int mode = 0; mode < (RACES_ARE_CHECKED ? 2 : 3); mode++) {
        pthread_t thread;
        engine = engine_new(mode != 1, 0);
        if (START(.path = "a.rec", .flags = modes[mode]) == -ENOTSUP)
            UNIT_SKIP("there is no signal sampler");
        uint64_t start = now();
        ck_assert_int_eq(pthread_create(&thread, NULL, end_inside_a_call, NULL), 0);
        pthread_join(thread, NULL);
        uint64_t lived = now() - start;
        usleep(300000);
        ck_assert_int_eq(vmtap_stop(), 0);
        uint64_t recorded = read_recording("a.rec", NULL, NULL).all.time;
        ck_assert_msg(recorded > 50 * MS && recorded < lived + 50 * MS, "mode %d: %d ms of %d",
                      mode, (int)(recorded / MS), (int)(lived / MS));
        engine_free(engine);
    }
}

/* The library hears of this thread only after the main one has gone. */
static void *work_later(void *unused)
{
    usleep(100000);
    begin();
    vmtap_mark(&engine->context, 1, "late", "");
    return unused;
}

static void *outlive_the_engine(void *unused)
{
    usleep(250000);
    /* Left in its buffer, for exit() to write through the host's descriptors. */
    fputs("flushed", fopen("theirs", "w"));
    return unused;
}

static void end_by_pthread_exit(void)
{
    pthread_t thread;
    if (variant == 1)
        vmtap_word_.bits.part.stack__publish = 1;
    else
        START(.path = "a.rec", .flags = variant ? VMTAP_TRACE : 0,
              .last_ns = variant ? 9000 * MS : 0);
    pthread_create(&thread, NULL, work_later, NULL);
    pthread_create(&thread, NULL, outlive_the_engine, NULL);
    pthread_exit(NULL);
}

START_TEST(a_process_ends_with_its_last_thread_whether_recorded_or_traced)
{
    if (VMT_TEST_BUILD || getenv("EMULATED"))
        UNIT_SKIP("a sanitizer or an emulator has threads of its own");
    for (variant = 0; variant < 3; variant++) {
        unlink("theirs");
        ck_assert_int_eq(in_child(end_by_pthread_exit), 0);
        ck_assert_int_eq(size_of("theirs"), strlen("flushed"));
        if (variant == 1)
            continue;
        struct reading reading = read_recording("a.rec", "main", NULL);
        ck_assert(reading.result == VMT_READ_END && reading.stack.marks == 1);
    }
}

/* Exit */

static void exit_with_seven(int number)
{
    (void)number;
    exit(7); /* NOLINT(bugprone-signal-handler): hosts do it */
}

static void be_interrupted_anywhere(void)
{
    static struct vmtap_context other;
    if (variant % 3)
        START(.path = "a.rec", .flags = variant % 3 == 1 ? VMTAP_TRACE : 0, .alloc_bytes = 1);
    begin();
    set_handler(SIGALRM, exit_with_seven);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 2000 + variant * 37}, NULL);
    for (;;) {
        vmtap_context_new(&other, 1, "other", NULL, 0);
        vmtap_counter_new(&other, "count");
        vmtap_mark(&engine->context, 1, "mark", "");
        call("f", 2);
        vmtap_context_free(&other, 1);
        void *volatile memory = malloc(5000);
        free(memory);
    }
}

START_TEST(exit_in_a_signal_handler_ends_the_process_wherever_the_signal_came)
{
    if (VMT_TEST_BUILD)
        UNIT_SKIP("a sanitizer's own exit waits for the allocator that was interrupted");
    for (variant = 0; variant < 36; variant++)
        ck_assert_int_eq(in_child(be_interrupted_anywhere), 7);
}

static void exit_with_a_full_pipe(void)
{
    static const uint64_t flags[] = {VMTAP_TRACE, VMTAP_TRACE, VMTAP_TRACE | VMTAP_COARSE};
    START(.path = "fifo", .flags = flags[variant], .last_bytes = variant == 1 ? 1 << 20 : 0);
    begin();
    call("f", 100000);
    uint64_t time = now();
    if (write(open("exit", O_WRONLY | O_CREAT, 0600), &time, sizeof time) == sizeof time)
        exit(7);
}

START_TEST(an_output_that_takes_nothing_holds_up_an_exit_for_under_two_seconds)
{
    ck_assert(mkfifo("fifo", 0600) == 0 && open("fifo", O_RDWR) >= 0);
    for (variant = 0; variant < 3; variant++) {
        uint64_t began;
        char emptied[1 << 17];
        ck_assert_int_eq(in_child(exit_with_a_full_pipe), 7);
        uint64_t ended = now();
        ck_assert_int_eq(read(open("exit", O_RDONLY), &began, sizeof began), sizeof began);
        /* The rest is for a busy machine to run the exit in. */
        ck_assert_uint_lt(ended - began, (VMT_TEST_BUILD ? 5000 : 2500) * MS);
        ck_assert_int_gt(read(open("fifo", O_RDONLY), emptied, sizeof emptied), 0);
    }
}

/* Signals */

static void write_where_it_hurts(void)
{
    char map[64];
    set_handler(SIGPIPE, exit_with_seven);
    set_handler(SIGXFSZ, exit_with_seven);
    int reader = open("fifo", O_RDWR);
    START(.path = "fifo", .flags = VMTAP_TRACE | VMTAP_PERF_MAP, .last_bytes = 1 << 20);
    begin();
    call("f", 100000);
    close(reader);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, 1000});
    for (uint64_t address = 1; address < 200; address++)
        vmtap_code_load(&engine->context, 1, address * 16, 16, label("code"));
    snprintf(map, sizeof map, "/tmp/perf-%d.map", (int)getpid());
    _exit(unlink(map) || vmtap_dump("a.rec") != -EFBIG || vmtap_dump(NULL) != -EPIPE ||
          vmtap_stop() != -EPIPE);
}

START_TEST(no_write_raises_a_signal_in_the_host)
{
    ck_assert_int_eq(mkfifo("fifo", 0600), 0);
    ck_assert_int_eq(in_child(write_where_it_hurts), 0);
}

static void start_flight(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    START(.path = "a.rec", .flags = VMTAP_TRACE, .last_bytes = 1 << 20);
    begin();
    call("last", 1);
}

static bool has_last_call(void)
{
    return read_recording("a.rec", "main;last", NULL).stack.calls == 1;
}

static void die_of_a_signal(void)
{
    set_handler(variant, SIG_DFL);
    start_flight();
    raise(variant);
}

START_TEST(a_flight_recorder_writes_at_each_signal_that_ends_the_process)
{
    static const int fatal[] = {SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGVTALRM, SIGPIPE,
                                SIGXCPU, SIGXFSZ, SIGTRAP, SIGSYS,  SIGHUP,    SIGILL};
    for (size_t at = 0; at < sizeof fatal / sizeof *fatal; at++) {
        variant = fatal[at];
        ck_assert_int_eq(in_child(die_of_a_signal), 128 + variant);
        ck_assert_msg(has_last_call(), "signal %d left no calls", variant);
    }
}

static volatile char *page;
static struct sigaction replaced;

static void on_fault(int number)
{
    if (variant == 0)
        mprotect((void *)page, 1, PROT_READ | PROT_WRITE); /* NOLINT(bugprone-signal-handler) */
    else if (variant == 1)
        signal(number, SIG_DFL);
    else
        _exit(7);
}

static void call_the_replaced(int number, siginfo_t *details, void *context)
{
    replaced.sa_sigaction(number, details, context);
}

static void meet_faults(void)
{
    page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    set_handler(SIGSEGV, on_fault);
    start_flight();
    if (variant == 2)
        munmap((void *)page, 1);
    for (int round = 0; round < 10; round++) {
        *page = 1;
        mprotect((void *)page, 1, PROT_NONE);
    }
    sigaction(SIGUSR1,
              &(struct sigaction){.sa_sigaction = call_the_replaced, .sa_flags = SA_SIGINFO},
              &replaced);
    raise(SIGUSR1);
}

START_TEST(a_signal_that_the_host_survives_writes_nothing_and_one_that_it_reports_does)
{
    static const int statuses[] = {0, 128 + SIGSEGV, 7};
    for (variant = 0; variant < 3; variant++) {
        ck_assert_int_eq(in_child(meet_faults), statuses[variant]);
        ck_assert_int_eq(has_last_call(), variant != 0);
    }
}

static void survive(int number)
{
    (void)number;
}

static void *dump_to_fifo(void *result)
{
    *(int *)result = vmtap_dump("fifo");
    return NULL;
}

static void *fault(void *unused)
{
    raise(SIGFPE);
    return unused;
}

START_TEST(a_flight_recorder_goes_on_after_a_dump_and_a_fault_at_once)
{
    pthread_t dumper, faulter;
    int result;
    char bytes[4096];
    set_handler(SIGFPE, survive);
    start_flight();
    call("old", 300000);
    ck_assert_int_eq(mkfifo("fifo", 0600), 0);
    ck_assert_int_eq(pthread_create(&dumper, NULL, dump_to_fifo, &result), 0);
    int fifo = open("fifo", O_RDONLY);
    ck_assert_int_eq(pthread_create(&faulter, NULL, fault, NULL), 0);
    usleep(50000);
    while (read(fifo, bytes, sizeof bytes) > 0)
        continue;
    pthread_join(dumper, NULL);
    pthread_join(faulter, NULL);
    call("new", 300000);
    ck_assert(result == 0 && vmtap_stop() == 0);
    struct reading reading = read_recording("a.rec", "main;old", NULL);
    ck_assert(reading.stack.calls == 0 && reading.all.calls > 10000);
}

/* Unloading */

static atomic_bool in_walker;

static int walk_slowly(struct vmtap_context *context, struct vmtap_walk *walk)
{
    (void)context;
    if (!walk->remote && !atomic_exchange(&in_walker, true))
        usleep(1000000);
    return 0;
}

static uint64_t no_tracer(void)
{
    return 0;
}

static void *be_busy(void *context)
{
    vmtap_on_event_(context, VMTAP_ON_EXECUTE_BEGIN_, 1, 0, 0, "run");
    vmtap_on_event_(context, VMTAP_ON_MARK_, 1, 0, 0, "mark");
    while (in_walker)
        usleep(1000);
    return NULL;
}

/* The mapping stands for a library. Its context still runs, so a stop would touch it. */
START_TEST(a_context_that_is_busy_while_its_binary_is_unloaded_is_never_touched_again)
{
    static const struct vmtap_engine slow = {.size = sizeof slow, .walk = walk_slowly};
    struct {
        struct vmtap_word word;
        struct vmtap_context context;
    } *library = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct vmtap_binary_ binary = {sizeof binary, &library->word, no_tracer, NULL, NULL, NULL};
    pthread_t thread;
    ck_assert_int_eq(START(.path = "a.rec", .interval_ns = 9000 * MS), 0);
    vmtap_on_context_new_(&library->context, 1, &slow, &binary, 0);
    ck_assert_int_eq(pthread_create(&thread, NULL, be_busy, &library->context), 0);
    while (!in_walker)
        usleep(1000);
    vmtap_on_unload_(&library->word);
    /* It waits for the site to end. */
    vmtap_context_stack(&library->context);
    ck_assert_int_eq(mprotect(library, 4096, PROT_NONE), 0);
    ck_assert(vmtap_stop() == 0 && START(.path = "a.rec") == 0);
    usleep(100000);
    ck_assert_int_eq(vmtap_stop(), 0);
    in_walker = false;
    pthread_join(thread, NULL);
}

UNIT_MAIN("ending", no_call_is_a_point_of_cancellation,
          a_thread_that_is_gone_gains_no_time_in_any_mode,
          a_process_ends_with_its_last_thread_whether_recorded_or_traced,
          exit_in_a_signal_handler_ends_the_process_wherever_the_signal_came,
          an_output_that_takes_nothing_holds_up_an_exit_for_under_two_seconds,
          no_write_raises_a_signal_in_the_host,
          a_flight_recorder_writes_at_each_signal_that_ends_the_process,
          a_signal_that_the_host_survives_writes_nothing_and_one_that_it_reports_does,
          a_flight_recorder_goes_on_after_a_dump_and_a_fault_at_once,
          a_context_that_is_busy_while_its_binary_is_unloaded_is_never_touched_again)
