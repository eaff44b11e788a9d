/* What the facade keeps without the library: inline executions, the chain, and names. */
#include "engine.h"
#include "unit.h"

#include <pthread.h>
#include <semaphore.h>

/* An OS thread's first execution calls the library, so this makes the next one inline. */
static void begin_inline(struct engine *engine)
{
    engine_begin(engine);
    engine_end(engine);
    engine_begin(engine);
    ck_assert_uint_eq(engine->context.entered_, 1);
}

static sem_t ready, go_on;

static void *hang(void *engine)
{
    begin_inline(engine);
    engine_call(engine, label("hung"));
    sem_post(&ready);
    sem_wait(&go_on);
    engine_return(engine);
    engine_end(engine);
    sem_post(&ready);
    sem_wait(&go_on);
    return NULL;
}

static pthread_t start_thread(void *(*run)(void *), struct engine *engine)
{
    pthread_t thread;
    sem_init(&ready, 0, 0);
    sem_init(&go_on, 0, 0);
    ck_assert_int_eq(pthread_create(&thread, NULL, run, engine), 0);
    sem_wait(&ready);
    return thread;
}

static struct reading record_a_while(const char *stack)
{
    ck_assert_int_eq(START(.path = "a.rec"), 0);
    usleep(100000);
    ck_assert_int_eq(vmtap_stop(), 0);
    return read_recording("a.rec", stack, NULL);
}

START_TEST(an_execution_that_began_inline_is_sampled_until_it_ends)
{
    struct engine *engine = engine_new(true, 0);
    pthread_t thread = start_thread(hang, engine);
    if (!RACES_ARE_CHECKED)
        ck_assert_uint_gt(record_a_while("hung").stack.time, 0);
    sem_post(&go_on);
    sem_wait(&ready);
    ck_assert_uint_eq(record_a_while("hung").all.time, 0);
    sem_post(&go_on);
    pthread_join(thread, NULL);
    engine_free(engine);
}
END_TEST

START_TEST(an_execution_inside_an_inline_one_takes_the_time_and_gives_it_back)
{
    struct engine *outer = engine_new(true, 0);
    struct engine *inner = engine_new(true, 0);
    begin_inline(outer);
    engine_call(outer, label("outer"));
    engine_begin(inner);
    ck_assert_int_eq(START(.path = "a.rec", .flags = VMTAP_TRACE), 0);
    engine_sleep(inner, label("inner"), 20 * MS);
    engine_end(inner);
    engine_sleep(outer, label("after"), 20 * MS);
    ck_assert_int_eq(vmtap_stop(), 0);
    engine_return(outer);
    engine_end(outer);
    ck_assert_uint_ge(read_recording("a.rec", "inner", NULL).stack.time, 19 * MS);
    ck_assert_uint_ge(read_recording("a.rec", "outer;after", NULL).stack.time, 19 * MS);
    begin_inline(outer);
    engine_end(outer);
    engine_free(inner);
    engine_free(outer);
}
END_TEST

static void *begin_and_wait(void *engine)
{
    begin_inline(engine);
    sem_post(&ready);
    sem_wait(&go_on);
    return NULL;
}

START_TEST(an_inline_execution_that_is_left_behind_gains_no_time)
{
    enum { THREAD_ENDS, ENDS_ELSEWHERE, CONTEXT_IS_FREED, WAYS };
    for (int way = 0; way < WAYS; way++) {
        struct engine *engine = engine_new(true, 0);
        pthread_t thread = start_thread(begin_and_wait, engine);
        if (way == ENDS_ELSEWHERE)
            engine_end(engine);
        if (way == CONTEXT_IS_FREED)
            engine_free(engine);
        if (way != THREAD_ENDS)
            ck_assert_uint_eq(record_a_while("").all.time, 0);
        sem_post(&go_on);
        pthread_join(thread, NULL);
        ck_assert_uint_eq(record_a_while("").all.time, 0);
        if (way != CONTEXT_IS_FREED)
            engine_free(engine);
    }
}
END_TEST

/* Each thread has one frame, which is named after it. */
static struct vmtap_context fibers;
static bool circling;

static int list_fiber(struct vmtap_context *context, struct vmtap_walk *walk, uint64_t thread)
{
    (void)context;
    while (vmtap_walk_add(walk, thread, 1, label((char[]){(char)thread, 0})) && circling)
        continue;
    return 0;
}

static int walk_fibers(struct vmtap_context *context, struct vmtap_walk *walk)
{
    return vmtap_walk_threads(context, walk, list_fiber);
}

static void make_fibers(void)
{
    static const struct vmtap_engine engine = {.size = sizeof engine, .walk = walk_fibers};
    vmtap_context_new(&fibers, 'm', "fibers", &engine, 0);
    vmtap_execute_begin(&fibers, 'm', "run");
}

static unsigned marks;

static void expect_own_text(const char *stack, const char *text, size_t length)
{
    ck_assert_msg(strlen(stack) == length && !memcmp(stack, text, length), "%s is not %.*s", stack,
                  (int)length, text);
    marks++;
}

static void expect_stack(const char *stack)
{
    vmtap_mark(&fibers, fibers.chain.thread, "stack", stack);
}

START_TEST(a_transfer_switches_to_a_whole_chain)
{
    static struct vmtap_link links[4];
    make_fibers();
    vmtap_thread_resume(&fibers, 'a', &links[0]);
    struct vmtap_chain at_a = fibers.chain;
    ck_assert_int_eq(START(.path = "a.rec", .flags = VMTAP_TRACE), 0);
    vmtap_thread_resume(&fibers, 'b', &links[1]);
    struct vmtap_chain at_b = fibers.chain;
    expect_stack("m;a;b");
    vmtap_thread_transfer(&fibers, (struct vmtap_chain){'x', NULL});
    expect_stack("x");
    vmtap_thread_resume(&fibers, 'y', &links[2]);
    struct vmtap_chain at_y = fibers.chain;
    vmtap_thread_transfer(&fibers, at_a);
    expect_stack("m;a");
    vmtap_thread_resume(&fibers, 'c', &links[3]);
    expect_stack("m;a;c");
    vmtap_thread_transfer(&fibers, at_b);
    expect_stack("m;a;b");
    vmtap_thread_transfer(&fibers, at_y);
    expect_stack("x;y");
    vmtap_thread_yield(&fibers, VMTAP_ENDED);
    expect_stack("x");
    ck_assert_int_eq(vmtap_stop(), 0);
    read_recording("a.rec", "", expect_own_text);
    ck_assert_uint_eq(marks, 7);

    vmtap_thread_transfer(&fibers, at_b);
    ck_assert(fibers.chain.thread == 'b' && fibers.chain.link == &links[1]);
}
END_TEST

START_TEST(a_walk_that_circles_gives_an_unknown_stack)
{
    circling = true;
    make_fibers();
    ck_assert_int_eq(START(.path = "a.rec", .flags = VMTAP_TRACE), 0);
    expect_stack("[unknown]");
    ck_assert_int_eq(vmtap_stop(), 0);
    read_recording("a.rec", "", expect_own_text);
    ck_assert_uint_eq(marks, 1);
}
END_TEST

START_TEST(names_are_found_by_address_and_old_labels_last)
{
    enum { FUNCTIONS = 5000 };
    struct vmtap_names names = {0};
    struct vmtap_walk local = {0};
    char name[1000] = "";
    ck_assert_ptr_null(vmtap_names_find(&names, 16));
    const char *first = vmtap_names_set(&names, 16, "send", "C#010");
    for (uint64_t number = 1; number <= FUNCTIONS; number++) {
        snprintf(name, sizeof name, "f%u", (unsigned)number);
        vmtap_names_set(&names, 16 * number, name, NULL);
    }
    uint64_t id = vmtap_label_id(first);
    for (uint64_t number = 1; number <= FUNCTIONS; number++) {
        const char *found;
        snprintf(name, sizeof name, "f%u", (unsigned)number);
        ck_assert(vmtap_names_read(&local, &names, 16 * number, &found));
        ck_assert_ptr_eq(found, vmtap_names_find(&names, 16 * number));
        ck_assert_str_eq(found, name);
        ck_assert_ptr_null(vmtap_label_path(found));
        ck_assert_uint_gt(vmtap_label_id(found), id);
        id = vmtap_label_id(found);
    }
    ck_assert_uint_gt(vmtap_label_id(label("later")), id);
    ck_assert_ptr_null(vmtap_names_find(&names, 8));
    ck_assert_str_eq(first, "send");
    ck_assert_str_eq(vmtap_label_path(first), "C#010");
    memset(name, 'n', sizeof name - 1);
    ck_assert_str_eq(vmtap_names_set(&names, 8, name, name), label(name));
    vmtap_names_free(&names);
    ck_assert_ptr_null(vmtap_names_find(&names, 16));
}
END_TEST

UNIT_MAIN("facade", an_execution_that_began_inline_is_sampled_until_it_ends,
          an_execution_inside_an_inline_one_takes_the_time_and_gives_it_back,
          an_inline_execution_that_is_left_behind_gains_no_time,
          a_transfer_switches_to_a_whole_chain, a_walk_that_circles_gives_an_unknown_stack,
          names_are_found_by_address_and_old_labels_last)
