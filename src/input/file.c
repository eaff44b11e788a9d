#include "input/file.h"

#include "base/message.h"
#include "base/text.h"
#include "input/copy.h"
#include "profile/folded.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

enum { STEP = 1 << 16, MAX_LINE = 16 << 20, HEAD = 512 };
#define NEITHER "this is not a vmtap recording, nor folded stacks"

static bool refuse(const struct vmt_file *file, const char *why)
{
    vmt_error("%s: %s", file->path, why);
    return false;
}

static FILE *open_stream(const struct vmt_file *file)
{
    FILE *stream = file->copy ? file->copy : fopen(file->path, "rb");
    if (stream)
        fseek(stream, 0, SEEK_SET);
    else
        refuse(file, strerror(errno));
    return stream;
}

static void close_stream(const struct vmt_file *file, FILE *stream)
{
    if (stream && stream != file->copy)
        fclose(stream);
}

/* Whether a file that is no recording may be folded stacks, by its first bytes. */
static bool begins_as_text(const struct vmt_file *file, const char *head, size_t length)
{
    if (!memcmp(head, "\xff\xfe", 2) || !memcmp(head, "\xfe\xff", 2))
        return refuse(file, "this is not a vmtap recording; it is UTF-16 text, and folded stacks "
                            "must be UTF-8");
    if (memchr(head, '\0', length < HEAD ? length : HEAD))
        return refuse(file, NEITHER);
    return true;
}

static bool identify_text(struct vmt_file *file, FILE *stream)
{
    char head[HEAD] = "";
    fseek(stream, 0, SEEK_SET);
    file->folded = true;
    return begins_as_text(file, head, fread(head, 1, sizeof head, stream));
}

static void note_process(struct vmt_file *file, const struct vmt_record *process)
{
    file->origin = vmt_process_origin(process);
    file->pid = process->as.process.pid;
    file->start = process->time;
}

static bool identify(struct vmt_file *file, FILE *stream)
{
    struct vmt_reader *reader = vmt_must(vmt_reader_new(stream));
    struct vmt_record record;
    enum vmt_read result = vmt_reader_next(reader, &record);
    bool readable = result == VMT_READ_RECORD;
    if (result == VMT_READ_FOREIGN)
        readable = identify_text(file, stream);
    else if (result == VMT_READ_CUT)
        refuse(file, "the recording is cut before its first record, so it holds nothing");
    else if (!readable)
        refuse(file, vmt_reader_message(reader));
    else if (record.as.process.mode & VMT_MODE_CHECK)
        readable = refuse(file, "this was recorded for `vmtap check`, and holds no stacks");
    else
        note_process(file, &record);
    vmt_reader_free(reader);
    return readable;
}

/* So that an endless stream of something else does not fill the disk. Overwrites `head`. */
static bool is_worth_copying(const struct vmt_file *file, char *head, size_t length)
{
    if (head[0] == VMT_MAGIC[0] && !memcmp(head, VMT_MAGIC, VMT_MAGIC_SIZE))
        return true;
    if (!begins_as_text(file, head, length))
        return false;
    size_t line = strcspn(head, "\r\n");
    if (!head[line])
        return true;
    struct vmt_profile *profile = vmt_profile_new();
    struct vmt_folded folded;
    head[line] = '\0';
    vmt_folded_begin(&folded, profile, file->path, VMT_TIME, 1);
    const char *problem = vmt_folded_add(&folded, head, line);
    if (problem)
        vmt_error("%s: " NEITHER ": line 1: %s", file->path, problem);
    vmt_folded_end(&folded);
    vmt_profile_free(profile);
    return !problem;
}

static bool copy_and_identify(struct vmt_file *file, int fd)
{
    struct vmt_copy copy;
    vmt_copy_begin(&copy, fd);
    bool more = vmt_copy_more(&copy);
    bool readable = !more || copy.length < HEAD || is_worth_copying(file, copy.piece, copy.length);
    while (readable && more)
        more = vmt_copy_more(&copy);
    file->copy = copy.to;
    if (copy.problem)
        readable = refuse(file, copy.problem);
    if (readable) {
        file->size = (uint64_t)ftello(file->copy);
        readable = identify(file, open_stream(file));
    }
    /* A recording knows its own end, and is read as far as it is whole. */
    if (readable && copy.cut && file->folded)
        readable = refuse(file, "its gzip data is cut short");
    vmt_copy_end(&copy);
    return readable;
}

bool vmt_file_open(struct vmt_file *file, const char *path)
{
    char magic[2] = "";
    bool standard = !strcmp(path, "-");
    file->path = vmt_format("%s", standard ? "standard input" : path);
    int fd = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &file->status) != 0)
        return refuse(file, strerror(errno));
    if (standard || !S_ISREG(file->status.st_mode) ||
        (pread(fd, magic, 2, 0) == 2 && !memcmp(magic, VMT_GZIP_MAGIC, 2)))
        return copy_and_identify(file, fd);
    FILE *stream = vmt_must(fdopen(fd, "rb"));
    bool readable = identify(file, stream);
    file->size = (uint64_t)file->status.st_size;
    fclose(stream);
    return readable;
}

void vmt_file_close(struct vmt_file *file)
{
    if (file->copy)
        fclose(file->copy);
    free(file->path);
}

bool vmt_reading_begin(struct vmt_reading *reading)
{
    reading->stream = open_stream(reading->file);
    if (!reading->stream)
        return false;
    reading->reader = vmt_must(vmt_reader_new(reading->stream));
    vmt_profile_begin(reading->profile, reading->reader, reading->file->path);
    return true;
}

static void reach_end(struct vmt_reading *reading, enum vmt_read result)
{
    struct vmt_file *file = reading->file;
    reading->failed = result != VMT_READ_END && result != VMT_READ_CUT;
    file->measured = !reading->failed;
    file->records = reading->records;
    file->cut = result == VMT_READ_CUT;
    if (reading->failed) {
        refuse(file, vmt_reader_message(reading->reader));
    } else if (file->cut) {
        vmt_note("warning: %s: %s", file->path, vmt_reader_message(reading->reader));
    }
}

static void add_earlier_totals(struct vmt_reading *reading, struct vmt_record *status)
{
    /* Every field after `final` is a total. */
    for (size_t field = 1; field < sizeof status->as.status / sizeof(uint64_t); field++)
        vmt_add(&status->as.at[field].number, reading->earlier.at[field].number);
    reading->status = *status;
}

bool vmt_reading_step(struct vmt_reading *reading, unsigned records)
{
    const struct vmt_file *file = reading->file;
    struct vmt_record record;
    uint64_t left = file->measured ? file->records - reading->records : UINT64_MAX;
    uint64_t stop = reading->records + (left < records ? left : records);
    for (; reading->records < stop; reading->records++) {
        enum vmt_read result = vmt_reader_next(reading->reader, &record);
        if (result != VMT_READ_RECORD) {
            reach_end(reading, result);
            return false;
        }
        if (record.type == VMT_STATUS)
            add_earlier_totals(reading, &record);
        vmt_profile_add(reading->profile, &record);
        if (reading->records % STEP == 0)
            vmt_progress(reading->bytes_before + vmt_reader_position(reading->reader),
                         reading->bytes_in_all);
    }
    return left > records;
}

bool vmt_reading_end(struct vmt_reading *reading)
{
    vmt_progress_clear();
    vmt_profile_end(reading->profile, reading->file->cut);
    vmt_reader_free(reading->reader);
    close_stream(reading->file, reading->stream);
    return !reading->failed;
}

/* A line ends with LF, CRLF or a CR alone. Returns its length, or more than MAX_LINE. */
static size_t read_line(FILE *stream, char *line)
{
    size_t length = 0;
    int byte;
    while (length <= MAX_LINE && (byte = getc_unlocked(stream)) != EOF && byte != '\n') {
        if (byte == '\r') {
            byte = getc_unlocked(stream);
            if (byte != '\n')
                ungetc(byte, stream);
            break;
        }
        line[length++] = (char)byte;
    }
    line[length] = '\0';
    return length;
}

static bool read_folded(struct vmt_reading *reading, FILE *stream, enum vmt_value value,
                        uint64_t unit)
{
    struct vmt_file *file = reading->file;
    struct vmt_folded folded;
    char *line = vmt_allocate(MAX_LINE + 2, 1);
    const char *problem = NULL;
    uint64_t number = 0;
    vmt_folded_begin(&folded, reading->profile, file->path, value, unit);
    while (!problem && !feof(stream) && !ferror(stream)) {
        size_t length = read_line(stream, line);
        problem = length > MAX_LINE ? "it is longer than the limit of 16 MiB"
                                    : vmt_folded_add(&folded, line, length);
        if (++number % 4096 == 0)
            vmt_progress(reading->bytes_before + (uint64_t)ftello(stream), reading->bytes_in_all);
    }
    vmt_progress_clear();
    vmt_folded_end(&folded);
    free(line);
    if (ferror(stream))
        return refuse(file, strerror(errno));
    if (problem) {
        vmt_error("%s: %sline %" PRIu64 ": %s", file->path, folded.stacks ? "" : NEITHER ": ",
                  number, problem);
        return false;
    }
    if (!folded.stacks)
        return refuse(file, "the file is empty but for blank lines and comments");
    if (folded.with_two_counts == folded.stacks)
        return refuse(file, "every line ends with two counts, as in a differential file; give "
                            "`vmtap diff` the two sides, or write a name's last space as \\x20");
    if (!file->measured && folded.error > folded.exact / 100)
        vmt_note("warning: %s: rounding its fractional counts changed them by %.0f%%; "
                 "say what they are, as in --unit 1s",
                 file->path, 100 * folded.error / folded.exact);
    file->measured = true;
    return true;
}

static bool is_continued(const struct vmt_reading *reading)
{
    const struct vmt_file *file = reading->file, *next = file + 1;
    return !reading->failed && !file->cut && !next->folded && next->pid == file->pid &&
           next->start == reading->status.time && next->start > file->start;
}

/* Turns to the next file, past its description of the process. */
static bool go_on(struct vmt_reading *reading)
{
    struct vmt_record process;
    FILE *stream = open_stream(reading->file + 1);
    reading->failed = !stream;
    if (!stream)
        return false;
    vmt_reader_free(reading->reader);
    close_stream(reading->file, reading->stream);
    reading->bytes_before += reading->file++->size;
    reading->stream = stream;
    reading->reader = vmt_must(vmt_reader_new(stream));
    reading->earlier = reading->status.as;
    reading->records = 1;
    vmt_profile_go_on(reading->profile, reading->reader);
    vmt_reader_next(reading->reader, &process);
    return true;
}

bool vmt_read_file(struct vmt_reading *reading, const struct vmt_file *end, enum vmt_value value,
                   uint64_t unit)
{
    if (reading->file->folded) {
        FILE *stream = open_stream(reading->file);
        bool whole = stream && read_folded(reading, stream, value, unit);
        close_stream(reading->file, stream);
        return whole;
    }
    if (!vmt_reading_begin(reading))
        return false;
    do {
        while (vmt_reading_step(reading, UINT_MAX))
            continue;
    } while (reading->file + 1 < end && is_continued(reading) && go_on(reading));
    return vmt_reading_end(reading);
}
