/* One input file: a recording or folded stacks, on a disk or in a pipe. */
#ifndef VMT_INPUT_FILE_H
#define VMT_INPUT_FILE_H

#include "profile/profile.h"

#include <sys/stat.h>

struct vmt_file {
    char *path;
    FILE *copy; /* of a pipe, which cannot be read twice, or of what was gzipped */
    struct stat status;
    uint64_t size; /* of what is read */
    size_t run;    /* which of the named files it is, or is a child of */
    bool folded;
    /* The first reading fixes how much of a file that still grows every later one takes. */
    bool measured;
    uint64_t records;
    bool cut;
    uint64_t origin;
    uint64_t pid, start; /* the second on the recording's own clock */
};

/* Finds out what the file is. Returns false after reporting; close it in any case. */
bool vmt_file_open(struct vmt_file *file, const char *path);
void vmt_file_close(struct vmt_file *file);

/* A reading of one file, a step at a time. */
struct vmt_reading {
    struct vmt_file *file;
    struct vmt_profile *profile;
    FILE *stream;
    struct vmt_reader *reader;
    uint64_t records;
    uint64_t bytes_before, bytes_in_all; /* of the earlier files, and of all: for the progress */
    bool failed;
    struct vmt_record status; /* the last, with the totals of the files that this one continues */
    union vmt_fields earlier; /* those totals */
};

/*
 * For a recording. `begin` reports a failure; `step` takes some records, and is false at the end.
 */
bool vmt_reading_begin(struct vmt_reading *reading);
bool vmt_reading_step(struct vmt_reading *reading, unsigned records);
/* Returns false if the reading failed. It may be called before the end of the file. */
bool vmt_reading_end(struct vmt_reading *reading);

/*
 * The whole file, and those after it up to `end` that continue it: the parts of a rotation are read
 * as the one recording that they are. `file` is left at the last. A folded count of 1 is `unit` of
 * `value`. Returns false after reporting.
 */
bool vmt_read_file(struct vmt_reading *reading, const struct vmt_file *end, enum vmt_value value,
                   uint64_t unit);

#endif
