/* Holds the profile's data structures against slow and obvious models, on seeded random input. */
#include "format/stream.h"
#include "profile/functions.h"
#include "profile/profile.h"
#include "profile/statistics.h"
#include "unit.h"

static uint64_t state = 1;

static unsigned random_below(unsigned limit)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(state >> 33) % limit;
}

static int by_value(const void *left, const void *right)
{
    return vmt_compare(*(const uint64_t *)left, *(const uint64_t *)right);
}

START_TEST(a_map_acts_as_an_array)
{
    enum { KEYS = 300 };
    uint32_t model[KEYS] = {0};
    struct vmt_map map = {0};
    bool alike = true;
    for (int step = 0; step < 100000; step++) {
        unsigned key = random_below(KEYS);
        unsigned probe = random_below(KEYS);
        model[key] = random_below(2) * (1 + random_below(9));
        vmt_map_set(&map, (uint64_t)key / 3 << 12, key % 3, model[key]);
        alike &= vmt_map_get(&map, (uint64_t)probe / 3 << 12, probe % 3) == model[probe];
    }
    ck_assert(alike);
    ck_assert_uint_le(map.room, 4 * KEYS);
    free(map.slots);
}
END_TEST

START_TEST(percentiles_and_rankings_agree_with_sorting)
{
    enum { COUNT = 5000, KEPT = 7 };
    static uint64_t values[COUNT];
    struct vmt_spread spread = {0};
    struct vmt_ranking least = {.limit = KEPT, .size = sizeof *values, .order = by_value};
    for (int at = 0; at < COUNT; at++) {
        values[at] = (uint64_t)random_below(1000000) << random_below(20);
        vmt_spread_add(&spread, values[at]);
        vmt_ranking_offer(&least, &values[at]);
    }
    qsort(values, COUNT, sizeof *values, by_value);
    for (unsigned percent = 1; percent <= 100; percent++) {
        uint64_t exact = values[COUNT / 100 * percent - 1];
        ck_assert_uint_ge(vmt_spread_percentile(&spread, percent), exact);
        ck_assert_uint_le(vmt_spread_percentile(&spread, percent), exact + exact / 250);
    }
    ck_assert_mem_eq(vmt_ranking_finish(&least), values, KEPT * sizeof *values);
    ck_assert_uint_eq(least.count, KEPT);
    vmt_spread_clear(&spread);
    free(least.items);
}
END_TEST

START_TEST(the_worst_window_is_the_worst_of_all_windows)
{
    enum { LENGTH = 2000 };
    for (int round = 0; round < 100; round++) {
        bool paused[LENGTH] = {false};
        struct vmt_window window = {.length = 1 + random_below(200)};
        for (unsigned start = 0, end; (end = start + random_below(30)) < LENGTH;
             start = end + random_below(60)) {
            memset(paused + start, true, end - start);
            vmt_window_add(&window, start, end);
        }
        uint64_t worst = 0;
        for (uint64_t start = 0; start + window.length <= LENGTH; start++) {
            uint64_t sum = 0;
            for (uint64_t at = start; at < start + window.length; at++)
                sum += paused[at];
            worst = sum > worst ? sum : worst;
        }
        ck_assert_uint_eq(window.worst, worst);
        free(window.pauses.at);
    }
}
END_TEST

enum { FUNCTIONS = 6, CONTEXTS = 3, DEEPEST = 40, FROM = 3000000, TO = 90000000 };

struct model {
    uint64_t self[FUNCTIONS], total[FUNCTIONS], calls[FUNCTIONS];
};

struct program {
    struct vmt_stream *stream;
    const char *frames[DEEPEST];
    size_t depth;
    uint64_t time;
    bool running;
};

static void spend(struct model *model, struct program *program, uint64_t time)
{
    uint64_t start = program->time > FROM ? program->time : FROM;
    program->time += time;
    uint64_t end = program->time < TO ? program->time : TO;
    if (!program->running || !program->depth || end <= start)
        return;
    model->self[*program->frames[program->depth - 1] - 'a'] += end - start;
    for (int function = 0; function < FUNCTIONS; function++) {
        bool on_stack = false;
        for (size_t at = 0; at < program->depth; at++)
            on_stack |= *program->frames[at] == 'a' + function;
        model->total[function] += on_stack ? end - start : 0;
    }
}

static void act(struct model *model, struct program *program, const struct vmt_label *labels)
{
    struct vmt_record record = {.type = VMT_RETURN, .time = program->time};
    unsigned choice = random_below(100);
    if (choice < 2) {
        program->running = !program->running;
        record.type = VMT_RUN;
        record.as.run.running = program->running;
    } else if (choice < 4) {
        record.type = VMT_STACK;
        program->depth = random_below((unsigned)program->depth + 1);
    } else if (program->depth == 0 || (choice < 60 && program->depth < DEEPEST)) {
        unsigned function = random_below(FUNCTIONS);
        record.type = VMT_CALL;
        model->calls[function] += program->time >= FROM && program->time <= TO;
        program->frames[program->depth++] = labels[function].text;
        if (vmt_stream_call(program->stream, program->time, labels[function].text))
            return;
    } else {
        program->depth--;
        if (vmt_stream_return(program->stream, program->time))
            return;
    }
    vmt_stream_put(program->stream, &record, &(struct vmt_stack){program->frames, program->depth});
}

/* The small spool makes small blocks, so that stacks cross many of their edges. */
static void write_trace(int fd, struct model *model)
{
    struct vmt_label labels[FUNCTIONS];
    struct program programs[CONTEXTS] = {0};
    struct vmt_spool *spool = vmt_spool_new(64 << 10, false);
    for (unsigned at = 0; at < FUNCTIONS; at++)
        labels[at] = (struct vmt_label){{1, VMT_KIND_FUNCTION, 100 + at}, {(char)('a' + at)}};
    for (unsigned at = 0; at < CONTEXTS; at++)
        programs[at].stream = vmt_stream_open(spool, at + 1, "context");
    vmt_write_file_header(fd);
    vmt_write_record(fd,
                     &(struct vmt_record){.type = VMT_PROCESS, .as.process.mode = VMT_MODE_TRACE});
    for (int step = 0; step < 200000; step++) {
        struct program *program = &programs[random_below(CONTEXTS)];
        spend(model, program, random_below(random_below(50) ? 3000 : 40000));
        act(model, program, labels);
        if (step % 100 == 0)
            vmt_spool_drain(spool, fd, step % 1000 == 0);
    }
    for (unsigned at = 0; at < CONTEXTS; at++)
        vmt_stream_close(programs[at].stream);
    vmt_spool_drain(spool, fd, true);
    ck_assert_uint_eq(spool->dropped_events, 0);
    vmt_spool_release(spool);
}

START_TEST(a_window_of_a_trace_has_the_times_and_calls_of_its_program)
{
    struct model model = {0};
    struct vmt_record record;
    FILE *file = tmpfile();
    write_trace(fileno(file), &model);
    rewind(file);
    struct vmt_reader *reader = vmt_reader_new(file);
    struct vmt_profile *profile = vmt_profile_new();
    vmt_profile_prepare(profile, 0, &(struct vmt_filter){.from = FROM, .to = TO, .by_end = true},
                        NULL);
    vmt_profile_begin(profile, reader, "trace");
    while (vmt_reader_next(reader, &record) == VMT_READ_RECORD)
        vmt_profile_add(profile, &record);
    vmt_profile_end(profile, true);
    struct vmt_functions functions = vmt_tree_functions(&profile->tree);
    for (int at = 0; at < FUNCTIONS; at++) {
        struct vmt_function function =
            vmt_function_of(&functions, vmt_tree_label(&profile->tree, VMT_KIND_FUNCTION,
                                                       &(char){(char)('a' + at)}, 1));
        ck_assert_uint_gt(model.self[at], 0);
        ck_assert_uint_eq(function.self.of[VMT_TIME], model.self[at]);
        ck_assert_uint_eq(function.total.of[VMT_TIME], model.total[at]);
        ck_assert_uint_eq(function.self.of[VMT_CALLS], model.calls[at]);
    }
    vmt_functions_clear(&functions);
    vmt_profile_free(profile);
    vmt_reader_free(reader);
    fclose(file);
}
END_TEST

UNIT_MAIN("profile", a_map_acts_as_an_array, percentiles_and_rankings_agree_with_sorting,
          the_worst_window_is_the_worst_of_all_windows,
          a_window_of_a_trace_has_the_times_and_calls_of_its_program)
