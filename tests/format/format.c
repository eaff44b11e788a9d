/* The reader, on bytes written out by hand from vmtap-recording(5), and the units of options. */
#include "format/label.h"
#include "format/reader.h"
#include "format/units.h"
#include "format/wire.h"
#include "unit.h"

#include <string.h>
#include <unistd.h>

#define BYTES(text) (const uint8_t *)(text), sizeof(text) - 1
/* Type, length, time step and fields. */
#define PROCESS "\x08\x02\x00\x07"
#define FINAL_STATUS "\x0c\x02\x00\x01"
#define CONTEXT "\x10\x02\x14\x2a"
#define LABEL_F                                                                                    \
    "\x04\x03\x00\x00"                                                                             \
    "f"
#define CALL_F_AFTER_5 "\x15\x00\x01\x00"
#define RETURN_AFTER_3 "\x0e\x00"

static uint8_t file[1 << 16];
static size_t size;

static void build(const uint8_t *records, size_t length)
{
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    ck_assert_int_eq(vmt_write_file_header(ends[1]) ||
                         vmt_write_chunk(ends[1], 0, 0, BYTES(PROCESS)) ||
                         vmt_write_chunk(ends[1], 1, 0, records, length) ||
                         vmt_write_chunk(ends[1], 0, 0, BYTES(FINAL_STATUS)),
                     0);
    size = (size_t)read(ends[0], file, sizeof file);
    close(ends[0]);
    close(ends[1]);
}

struct outcome {
    enum vmt_read result;
    char records[256], message[200];
};

static struct outcome read_first(size_t length)
{
    struct outcome outcome = {0};
    struct vmt_record record;
    FILE *stream = length ? fmemopen(file, length, "rb") : fopen("/dev/null", "rb");
    struct vmt_reader *reader = vmt_reader_new(stream);
    while ((outcome.result = vmt_reader_next(reader, &record)) == VMT_READ_RECORD) {
        size_t used = strlen(outcome.records);
        snprintf(outcome.records + used, sizeof outcome.records - used, "%d@%d%s ", record.type,
                 (int)record.time,
                 record.type == VMT_CALL
                     ? vmt_reader_label(reader, record.as.call.function.label).text
                     : "");
    }
    snprintf(outcome.message, sizeof outcome.message, "%s", vmt_reader_message(reader));
    vmt_reader_free(reader);
    fclose(stream);
    return outcome;
}

static void expect_refused(const uint8_t *records, size_t length, const char *why)
{
    build(records, length);
    struct outcome outcome = read_first(size);
    ck_assert_int_eq(outcome.result, VMT_READ_DAMAGED);
    ck_assert_msg(strstr(outcome.message, why), "%s", outcome.message);
}

START_TEST(the_checksum_is_crc32c)
{
    ck_assert_uint_eq(vmt_checksum(BYTES("123456789")), 0xe3069283);
}

START_TEST(unknown_records_are_skipped_and_still_move_the_time)
{
    build(BYTES(CONTEXT LABEL_F CALL_F_AFTER_5 "\xfc\x03\x04zz" RETURN_AFTER_3));
    struct outcome outcome = read_first(size);
    ck_assert_int_eq(outcome.result, VMT_READ_END);
    ck_assert_str_eq(outcome.records, "2@0 4@10 65@15f 66@20 3@0 ");
}

START_TEST(a_file_cut_at_any_byte_is_read_as_far_as_it_is_whole)
{
    build(BYTES(CONTEXT LABEL_F CALL_F_AFTER_5 RETURN_AFTER_3));
    ck_assert_int_eq(read_first(0).result, VMT_READ_EMPTY);
    for (size_t length = 1; length < size; length++) {
        struct outcome outcome = read_first(length);
        ck_assert_int_eq(outcome.result, VMT_READ_CUT);
        ck_assert_str_eq(outcome.records, length < 40   ? ""
                                          : length < 75 ? "2@0 "
                                                        : "2@0 4@10 65@15f 66@18 ");
    }
}

START_TEST(any_flipped_bit_is_noticed)
{
    build(BYTES(CONTEXT LABEL_F CALL_F_AFTER_5 RETURN_AFTER_3));
    for (size_t bit = 0; bit < size * 8; bit++) {
        file[bit / 8] ^= 1U << bit % 8;
        ck_assert_int_eq(read_first(size).result, bit < 64 ? VMT_READ_FOREIGN : VMT_READ_DAMAGED);
        file[bit / 8] ^= 1U << bit % 8;
    }
}

START_TEST(a_newer_version_is_named)
{
    build(BYTES(CONTEXT));
    file[8] = 9;
    vmt_put32(file + 12, vmt_checksum(file, 12));
    struct outcome outcome = read_first(size);
    ck_assert_int_eq(outcome.result, VMT_READ_NEWER);
    ck_assert_ptr_nonnull(strstr(outcome.message, "version 9"));
}

START_TEST(what_passes_a_limit_or_cannot_be_is_refused)
{
    static uint8_t records[20000];
    expect_refused(BYTES(CONTEXT RETURN_AFTER_3), "never pushed");
    expect_refused(BYTES(CONTEXT CALL_F_AFTER_5), "never defined");
    expect_refused(BYTES(CONTEXT "\x04\x7f\x00"), "past the end");

    memset(records, 'x', sizeof records);
    memcpy(records, BYTES("\x04\x83\x20\x00\x00"));
    expect_refused(records, 3 + 4099, "4096 bytes");

    memcpy(records, BYTES(CONTEXT LABEL_F));
    for (size_t call = 0; call <= VMT_MAX_DEPTH; call++)
        memcpy(records + 9 + call * 4, BYTES(CALL_F_AFTER_5));
    expect_refused(records, 9 + 4 * (VMT_MAX_DEPTH + 1), "4096 frames");

    vmt_put32(file + 16, UINT32_MAX);
    vmt_put32(file + 32, vmt_checksum(file + 16, 16));
    ck_assert_ptr_nonnull(strstr(read_first(size).message, "4 MiB"));
}

START_TEST(times_rates_and_sizes_are_read_as_people_write_them)
{
    static const struct {
        bool (*parse)(const char *, uint64_t *);
        const char *text;
        uint64_t value; /* 0 if it is refused */
    } cases[] = {{vmt_parse_interval, "10us", 10000},
                 {vmt_parse_interval, "0.5ms", 500000},
                 {vmt_parse_interval, "2kHz", 500000},
                 {vmt_parse_interval, "1 \u00b5s", 1000},
                 {vmt_parse_interval, "0Hz", 0},
                 {vmt_parse_duration, "1.5min", 90000000000},
                 {vmt_parse_duration, "10", 0},
                 {vmt_parse_duration, "-1s", 0},
                 {vmt_parse_duration, "0,5ms", 0},
                 {vmt_parse_duration, "99999999999h", 0},
                 {vmt_parse_size, "512k", 524288},
                 {vmt_parse_size, "1.5MiB", 1572864},
                 {vmt_parse_size, "", 0},
                 {vmt_parse_size, "1.2.3", 0}};
    for (size_t at = 0; at < sizeof cases / sizeof cases[0]; at++) {
        uint64_t value = 0;
        bool read = cases[at].parse(cases[at].text, &value);
        ck_assert_msg(read == (cases[at].value != 0) && value == cases[at].value, "%s",
                      cases[at].text);
    }
}

static struct vmtap_label_place_ place_of(const char *label)
{
    struct vmtap_label_place_ place;
    memcpy(&place, label - 40, sizeof place);
    return place;
}

/* The offsets are those that the tracers' scripts read. */
START_TEST(a_place_leaves_the_text_alone_and_is_told_by_the_last_byte)
{
    static const char bytes[] = "f (a.lua:2)\0"
                                "7:db/a.lua";
    const char *plain = vmtap_label_make_(16, "f", "a.lua", 2);
    const char *placed = vmtap_label_make_at_(17, "f", "a.lua", 2, "./db/a.lua", 7);
    const char *again = vmtap_label_make_at_(18, "f", "a.lua", 2, "db/a.lua", 7);
    const char *beside = vmtap_label_make_at_(19, "f", "a.lua", 2, "db/a.lua", 8);
    ck_assert_str_eq(plain, placed);
    ck_assert_int_eq(plain[vmt_label_head(plain)->length - 1], ')');
    ck_assert_uint_eq(vmt_label_head(placed)->length, sizeof bytes);
    ck_assert_mem_eq(placed, bytes, sizeof bytes);
    ck_assert_str_eq(placed + place_of(placed).path, "db/a.lua");
    ck_assert_uint_eq(place_of(placed).column, 7);
    ck_assert_uint_eq(place_of(placed).identity, place_of(again).identity);
    ck_assert_uint_ne(place_of(placed).identity, place_of(beside).identity);
    for (const char *const *label = (const char *[]){plain, placed, again, beside, NULL}; *label;
         label++)
        vmtap_label_destroy_(*label);
}
END_TEST

START_TEST(long_paths_that_differ_in_the_middle_fit_and_stay_apart)
{
    char path[2000] = "";
    memset(path, 'p', sizeof path - 1);
    const char *one = vmtap_label_make_at_(16, path, "a.lua", 2, path, INT32_MAX);
    path[1000] = 'q';
    const char *other = vmtap_label_make_at_(17, "f", "a.lua", 2, path, INT32_MAX);
    ck_assert_uint_le(vmt_label_head(one)->length, VMTAP_LABEL_BYTES_);
    ck_assert(vmt_label_is_sound(one, vmt_label_head(one)->length));
    ck_assert_str_ne(one + place_of(one).path, other + place_of(other).path);
    vmtap_label_destroy_(one);
    vmtap_label_destroy_(other); /* NOLINT(clang-analyzer-unix.Malloc): those ids are freed */
}
END_TEST

UNIT_MAIN("format", a_place_leaves_the_text_alone_and_is_told_by_the_last_byte,
          long_paths_that_differ_in_the_middle_fit_and_stay_apart, the_checksum_is_crc32c,
          unknown_records_are_skipped_and_still_move_the_time,
          a_file_cut_at_any_byte_is_read_as_far_as_it_is_whole, any_flipped_bit_is_noticed,
          a_newer_version_is_named, what_passes_a_limit_or_cannot_be_is_refused,
          times_rates_and_sizes_are_read_as_people_write_them)
