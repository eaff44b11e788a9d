/* The same records go to one file and to a rotation of many, and are read back from both. */
#include "format/reader.h"
#include "format/stream.h"
#include "format/writer.h"
#include "unit.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <vmtap/label.h>

enum { STREAMS = 3, LABELS = 40, DEEPEST = 30, PERIOD = 100000000 };
/* 2028-02-29 23:59:58.5 UTC */
#define LEAP_DAY UINT64_C(1835481598500000000)

struct recorder {
    struct vmt_writer writer;
    char path[PATH_MAX];
    int fd;
};

static void begin(struct recorder *recorder, struct vmtap_options options)
{
    options.buffer_bytes = 1 << 20;
    snprintf(recorder->path, sizeof recorder->path, "%s", options.path);
    recorder->fd = open(options.path, O_WRONLY | O_CREAT, 0600);
    ck_assert(vmt_writer_init(&recorder->writer, &options));
    struct vmt_record process = {VMT_PROCESS, .time = 1, .as.process = {7, .unix_time = LEAP_DAY}};
    ck_assert_int_eq(vmt_writer_begin(&recorder->writer, recorder->fd, &process), 0);
}

static void step(struct recorder *recorder, uint64_t time)
{
    struct vmt_record status = {VMT_STATUS, .time = time, .as.status.active = time};
    ck_assert_int_eq(
        vmt_writer_turn_is_due(&recorder->writer, time)
            ? vmt_writer_turn(&recorder->writer, &recorder->fd, recorder->path, &status)
            : vmt_writer_step(&recorder->writer, recorder->fd, &status),
        0);
}

static void end(struct recorder *recorder, uint64_t time)
{
    struct vmt_record status = {VMT_STATUS, .time = time, .as.status = {1, .active = time}};
    ck_assert_int_eq(vmt_writer_flush(&recorder->writer, recorder->fd, &status, false), 0);
    vmt_writer_put_away(&recorder->writer, recorder->fd, recorder->path);
    close(recorder->fd);
    vmt_spool_release(recorder->writer.spool);
}

static void record_at_random(struct vmtap_options options)
{
    static const enum vmt_type types[] = {VMT_CALL,   VMT_CALL, VMT_RETURN, VMT_RETURN,
                                          VMT_SAMPLE, VMT_MARK, VMT_THREAD};
    struct recorder recorder;
    struct vmt_stream *streams[STREAMS];
    const char *labels[LABELS];
    const char *stacks[STREAMS][DEEPEST];
    size_t depths[STREAMS] = {0};
    unsigned seed = 1;
    uint64_t time = 1;
    begin(&recorder, options);
    for (int at = 0; at < LABELS; at++)
        labels[at] = vmtap_label_new("f", "a.lua", at + 1);
    for (int at = 0; at < STREAMS; at++)
        streams[at] = vmt_stream_open(recorder.writer.spool, (uint64_t)at + 1, "context");
    for (int event = 0; event < 200000; event++) {
        /* The last stream is silent through most files. */
        int at = rand_r(&seed) % 20000 ? rand_r(&seed) % (STREAMS - 1) : STREAMS - 1;
        struct vmt_record record = {types[rand_r(&seed) % 7],
                                    .time = time += rand_r(&seed) % 30000};
        if (record.type == VMT_CALL && depths[at] == DEEPEST)
            record.type = VMT_RETURN;
        if (record.type == VMT_CALL)
            stacks[at][depths[at]++] = labels[rand_r(&seed) % LABELS];
        else if (record.type == VMT_RETURN && depths[at])
            depths[at]--;
        else if (record.type == VMT_MARK)
            record.as.mark.name.text = "mark";
        else
            record.as.at[0].number = (uint64_t)event;
        if (record.type != VMT_RETURN || streams[at]->depth != depths[at] + 1 ||
            !vmt_stream_return(streams[at], time))
            ck_assert(
                vmt_stream_put(streams[at], &record, &(struct vmt_stack){stacks[at], depths[at]}));
        if (event % 500 == 0)
            step(&recorder, time);
    }
    for (int at = 0; at < STREAMS; at++)
        vmt_stream_close(streams[at]);
    end(&recorder, time);
    for (int at = 0; at < LABELS; at++)
        vmtap_label_free(labels[at]);
}

/* For each stream, a digest of its events in order, each with its time, thread and stack. */
struct digest {
    uint64_t streams[STREAMS + 1], events, active;
};

static void mix(uint64_t *digest, uint64_t value)
{
    *digest = (*digest ^ value) * 0x100000001b3U;
}

/* It knows nothing of the files before. */
static void digest_file(struct digest *digest, struct vmt_interner *labels, const char *path)
{
    uint32_t stacks[STREAMS + 1][DEEPEST];
    size_t depths[STREAMS + 1] = {0};
    uint64_t threads[STREAMS + 1] = {0};
    uint64_t active = 0;
    struct vmt_record record;
    enum vmt_read result;
    FILE *file = fopen(path, "rb");
    struct vmt_reader *reader = vmt_reader_new(file);
    vmt_reader_share_labels(reader, labels);
    while ((result = vmt_reader_next(reader, &record)) == VMT_READ_RECORD) {
        uint32_t *stack = stacks[record.stream];
        size_t *depth = &depths[record.stream];
        if (record.type == VMT_STATUS)
            active = record.as.status.active;
        if (record.type == VMT_CONTEXT)
            threads[record.stream] = record.as.context.thread;
        if (record.type == VMT_THREAD)
            threads[record.stream] = record.as.thread.id;
        if (record.type == VMT_STACK) {
            *depth = record.as.stack.keep;
            for (size_t at = 0; at < record.count; at++)
                stack[(*depth)++] = record.labels[at];
        }
        if (record.type == VMT_CALL)
            stack[(*depth)++] = record.as.call.function.label;
        *depth -= record.type == VMT_RETURN;
        if (record.type != VMT_CALL && record.type != VMT_SAMPLE && record.type != VMT_MARK)
            continue;
        digest->events++;
        mix(&digest->streams[record.stream], record.time);
        mix(&digest->streams[record.stream], record.as.at[0].name.label);
        mix(&digest->streams[record.stream], threads[record.stream]);
        for (size_t at = 0; at < *depth; at++)
            mix(&digest->streams[record.stream], stack[at]);
    }
    ck_assert_msg(result == VMT_READ_END, "%s: %s", path, vmt_reader_message(reader));
    digest->active += active;
    vmt_reader_free(reader);
    fclose(file);
}

START_TEST(the_parts_have_each_event_once_with_its_time_and_stack)
{
    struct digest whole = {0};
    struct digest parts = {0};
    struct vmt_interner labels = {0};
    glob_t found;
    record_at_random((struct vmtap_options){.path = "whole"});
    record_at_random((struct vmtap_options){.path = "part", .rotate_ns = PERIOD});
    digest_file(&whole, &labels, "whole");
    ck_assert_int_eq(glob("part*", 0, NULL, &found), 0);
    ck_assert_uint_gt(found.gl_pathc, 25);
    for (size_t at = 0; at < found.gl_pathc; at++) {
        ck_assert_uint_eq(vmt_part_stem(found.gl_pathv[at], strlen(found.gl_pathv[at])), 4);
        digest_file(&parts, &labels, found.gl_pathv[at]);
    }
    ck_assert_uint_gt(whole.events, 100000);
    ck_assert_mem_eq(&parts, &whole, sizeof whole);
    globfree(&found);
    vmt_interner_clear(&labels);
}

static void make(const char *name, off_t size)
{
    int fd = open(name, O_WRONLY | O_CREAT, 0600);
    ck_assert(ftruncate(fd, size) == 0 && close(fd) == 0);
}

static void expect_files(const char *expected)
{
    char names[1024] = "";
    glob_t found;
    ck_assert_int_eq(glob("*", 0, NULL, &found), 0);
    for (size_t at = 0, length = 0; at < found.gl_pathc; at++)
        length +=
            (size_t)snprintf(names + length, sizeof names - length, "%s ", found.gl_pathv[at]);
    globfree(&found);
    ck_assert_str_eq(names, expected);
}

START_TEST(a_part_is_named_by_its_start_and_replaces_no_file)
{
    struct recorder recorder;
    make("a.20280229T235958.500Z", 0);
    begin(&recorder, (struct vmtap_options){.path = "a", .rotate_ns = PERIOD});
    end(&recorder, 2);
    expect_files("a.20280229T235958.500Z a.20280229T235958.501Z ");
}

START_TEST(a_count_is_for_one_process_and_takes_the_older_parts_of_others_with_it)
{
    make("a.9.20260101T000000.000Z", 0);
    make("a.20260101T000001.000Z", 0);
    make("a.9.2.20260101T000002.000Z", 0);
    make("a.20260101T000003.000Z", 0);
    make("a.20260101T000004.000Z", 0);
    make("a.old.20250101T000000.000Z", 0);
    make("ab.20250101T000000.000Z", 0);
    make("a.20250101T000000.000Z.gz", 0);
    make("a.9", 0);
    vmt_parts_prune("./a", &(struct vmt_keep){1, .files = 2});
    expect_files("a.20250101T000000.000Z.gz a.20260101T000003.000Z a.20260101T000004.000Z a.9 "
                 "a.9.2.20260101T000002.000Z a.old.20250101T000000.000Z ab.20250101T000000.000Z ");
}

START_TEST(a_size_is_for_all_processes_and_spares_the_newest_part)
{
    make("a.20260101T000001.000Z", 10);
    make("a.9.20260101T000002.000Z", 400);
    make("a.20260101T000003.000Z", 600);
    vmt_parts_prune("a.9", &(struct vmt_keep){1, .bytes = 1000});
    expect_files("a.20260101T000003.000Z a.9.20260101T000002.000Z ");
    vmt_parts_prune("a.9", &(struct vmt_keep){1, .bytes = 1});
    expect_files("a.20260101T000003.000Z ");
}

START_TEST(a_file_that_cannot_be_renamed_goes_on_and_one_that_was_removed_is_made_again)
{
    struct recorder recorder;
    struct stat status;
    ck_assert_int_eq(symlink("target", "link"), 0);
    begin(&recorder, (struct vmtap_options){.path = "link", .rotate_ns = PERIOD});
    step(&recorder, 1 + PERIOD);
    ck_assert_int_eq(recorder.writer.turn_error, -EINVAL);
    expect_files("link target ");
    ck_assert_int_eq(unlink("link"), 0);
    step(&recorder, 1 + 2 * PERIOD);
    ck_assert(!recorder.writer.turn_error && lstat("link", &status) == 0 &&
              S_ISREG(status.st_mode));
    end(&recorder, 3 * (uint64_t)PERIOD);
}

UNIT_MAIN("seam", the_parts_have_each_event_once_with_its_time_and_stack,
          a_part_is_named_by_its_start_and_replaces_no_file,
          a_count_is_for_one_process_and_takes_the_older_parts_of_others_with_it,
          a_size_is_for_all_processes_and_spares_the_newest_part,
          a_file_that_cannot_be_renamed_goes_on_and_one_that_was_removed_is_made_again)
