/* One input file: a recording or folded stacks, on a disk or in a pipe. */
#ifndef VMT_CLI_INPUT_FILE_H
#define VMT_CLI_INPUT_FILE_H

#include "cli/input.h"

#include <sys/stat.h>

struct cli_file {
    const char *path;
    FILE *copy; /* of a pipe, which cannot be read twice */
    struct stat status;
    bool folded;
    /* The first reading fixes how much of a file that still grows every later one takes. */
    bool measured;
    uint64_t records;
    bool cut;
    uint64_t origin;
};

/* Finds out what the file is. Returns false after reporting. */
bool cli_file_open(struct cli_file *file, const char *path);
void cli_file_close(struct cli_file *file);

/* A reading of one file, a step at a time. */
struct cli_reading {
    struct cli_input *input;
    struct cli_file *file;
    struct vmt_profile *profile;
    FILE *stream;
    struct vmt_reader *reader;
    uint64_t records;
    uint64_t bytes_before; /* of the input's earlier files */
    bool failed;
};

/*
 * For a recording. `begin` reports a failure; `step` takes some records, and is false at the end.
 */
bool cli_reading_begin(struct cli_reading *reading);
bool cli_reading_step(struct cli_reading *reading, unsigned records);
/* Returns false if the reading failed. It may be called before the end of the file. */
bool cli_reading_end(struct cli_reading *reading);

/* The whole of a file of either kind. Returns false after reporting. */
bool cli_read_file(struct cli_reading *reading);

#endif
