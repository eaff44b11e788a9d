/*
 * Turns a recording's copies of native stacks into frames with names.
 *
 * It reads the recording twice: first for where each file and each piece of generated code lay,
 * which other streams may tell late, and then to write it anew.
 */
#ifndef VMT_NATIVE_FINISH_H
#define VMT_NATIVE_FINISH_H

#include "format/reader.h"
#include "native/opener.h"

struct vmt_finish;

/* `opener` may be NULL. */
struct vmt_finish *vmt_finish_new(bool keep_dispatch, const struct vmt_opener *opener);
void vmt_finish_free(struct vmt_finish *finish);

/* Each takes the records of one reading, in order. An int is 0 or a negative errno. */
void vmt_finish_survey(struct vmt_finish *finish, const struct vmt_reader *reader,
                       const struct vmt_record *record);
int vmt_finish_write(struct vmt_finish *finish, const struct vmt_reader *reader,
                     const struct vmt_record *record, int fd);

/* After the last record. */
int vmt_finish_flush(struct vmt_finish *finish, int fd);

#endif
