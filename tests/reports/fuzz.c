/*
 * A libFuzzer target over the reader, the profile and every report. Checksums would stop nearly
 * all mutations at the door, so they are repaired, except in one input of sixteen.
 */
#include "format/wire.h"
#include "output/exporters.h"
#include "output/report/diff.h"
#include "profile/folded.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct memory_source {
    struct vmt_source source;
    uint8_t *bytes;
    size_t size;
    struct vmt_filter filter;
};

static void repair(uint8_t *bytes, size_t size)
{
    if (size < VMT_FILE_HEADER_SIZE)
        return;
    vmt_put32(bytes + 12, vmt_checksum(bytes, 12));
    for (size_t at = VMT_FILE_HEADER_SIZE; size - at > VMT_CHUNK_HEADER_SIZE;) {
        uint8_t *header = bytes + at;
        at += VMT_CHUNK_HEADER_SIZE;
        size_t length = vmt_get32(header) < size - at ? vmt_get32(header) : size - at;
        vmt_put32(header, (uint32_t)length);
        vmt_put32(header + 12, vmt_checksum(bytes + at, length));
        vmt_put32(header + 16, vmt_checksum(header, 16));
        at += length;
    }
}

static void read_folded(const struct memory_source *memory, struct vmt_profile *profile)
{
    struct vmt_folded folded;
    char *text = vmt_copy_text((const char *)memory->bytes, memory->size);
    vmt_folded_begin(&folded, profile, "input", memory->size % 2 ? VMT_TIME : VMT_BYTES, 1);
    for (char *line = text; line < text + memory->size;) {
        size_t length = strcspn(line, "\n");
        line[length] = '\0';
        vmt_folded_add(&folded, line, length);
        line += length + 1;
    }
    vmt_folded_end(&folded);
    free(text);
}

/* What comes before any damage is kept, so that the reports see it too. */
static bool read_memory(struct vmt_source *source, struct vmt_profile *profile,
                        const struct vmt_observer *observer)
{
    const struct memory_source *memory = (const struct memory_source *)source;
    FILE *file = fmemopen(memory->bytes, memory->size, "rb");
    struct vmt_reader *reader = vmt_reader_new(file);
    struct vmt_record record;
    enum vmt_read result = vmt_reader_next(reader, &record);
    vmt_profile_prepare(profile, result == VMT_READ_RECORD ? vmt_process_origin(&record) : 0,
                        &memory->filter, observer);
    if (result == VMT_READ_RECORD) {
        vmt_reader_free(reader);
        rewind(file);
        reader = vmt_reader_new(file);
        vmt_profile_begin(profile, reader, "input");
        while ((result = vmt_reader_next(reader, &record)) == VMT_READ_RECORD)
            vmt_profile_add(profile, &record);
        vmt_profile_end(profile, result != VMT_READ_END);
    } else {
        read_folded(memory, profile);
    }
    vmt_reader_free(reader);
    fclose(file);
    return true;
}

struct promises {
    const struct vmt_profile *profile;
    uint64_t time;
    VMT_ARRAY(uint64_t) ends;
};

static void check_span(void *data, const struct vmt_span *span)
{
    struct promises *promises = data;
    VMT_EXTEND(promises->ends, span->track + 1);
    assert(span->node > 0 && span->node < promises->profile->tree.nodes.count);
    assert(span->track < promises->profile->tracks.count && span->wait <= span->weight);
    assert(promises->ends.at[span->track] <= span->start && span->start <= span->end);
    assert(span->end <= VMT_END_OF_TIME);
    promises->ends.at[span->track] = span->end;
    vmt_add(&promises->time, span->weight);
}

static void check_task(void *data, const struct vmt_task *task)
{
    (void)data;
    assert(task->start <= task->end && task->nested <= task->end - task->start);
    assert(!task->cause_count || task->causes[0].time <= task->start);
}

static void check_pause(void *data, const struct vmt_pause *pause)
{
    (void)data;
    assert(pause->start <= pause->end && pause->node > 0);
}

static void check_promises(struct vmt_report *report)
{
    struct promises promises = {.profile = report->profile};
    vmt_report_read(report, &(struct vmt_observer){.data = &promises,
                                                   .span = check_span,
                                                   .task = check_task,
                                                   .pause = check_pause});
    assert(promises.time == vmt_tree_sum(&report->profile->tree).of[VMT_TIME]);
    free(promises.ends.at);
}

static void compare_with_itself(struct vmt_report *report)
{
    struct vmt_report sides[] = {*report, *report};
    struct vmt_divergence divergence;
    vmt_write_diff(sides, (1U << VMT_VALUES) - 1);
    vmt_divergence_begin(&divergence, report->profile, report->profile);
    for (int side; (side = vmt_divergence_next(&divergence)) >= 0;) {
        struct vmt_observer observer = vmt_divergence_observer(&divergence, side);
        vmt_report_reread(report, &observer);
        divergence.sides[side].ended = true;
    }
    vmt_write_divergence(sides, &divergence);
    vmt_divergence_clear(&divergence);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static vmt_write_report *const views[] = {
        vmt_report_functions, vmt_report_tree,   vmt_report_callers,  vmt_report_gc,
        vmt_report_alloc,     vmt_report_tasks,  vmt_report_counters, vmt_report_marks,
        vmt_report_compiles,  vmt_report_threads};
    static const struct vmt_filter filters[] = {
        {0}, {.from = 1500, .to = 4000000, .by_end = true}, {.function = "f*", .context = "1"}};
    static FILE *out;
    if (size == 0)
        return 0;
    out = out ? out : fopen("/dev/null", "w");
    uint32_t choice = vmt_checksum(data, size);
    struct memory_source memory = {{read_memory},
                                   (uint8_t *)vmt_copy_text((const char *)data, size),
                                   size,
                                   filters[(choice >> 4) % 3]};
    if (choice % 16 && data[0] == (uint8_t)VMT_MAGIC[0])
        repair(memory.bytes, size);
    struct vmt_report report = {.out = out,
                                .source = &memory.source,
                                .profile = vmt_profile_new(),
                                .argument = "*",
                                .json = choice >> 12 & 1,
                                .limit = choice >> 13 & 3};
    check_promises(&report);
    if (choice >> 15 & 1)
        compare_with_itself(&report);
    else
        vmt_export_folded(&(struct vmt_export){.out = out, .source = &memory.source});
    vmt_profile_free(report.profile);
    report.profile = vmt_profile_new();
    views[(choice >> 16) % (sizeof views / sizeof *views)](&report);
    vmt_profile_free(report.profile);
    free(memory.bytes);
    return 0;
}
