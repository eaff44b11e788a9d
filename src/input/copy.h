/* Copies a pipe, or unpacks a gzipped file, to a temporary file that can be read many times. */
#ifndef VMT_INPUT_COPY_H
#define VMT_INPUT_COPY_H

#include <stdbool.h>
#include <stdio.h>

#define VMT_GZIP_MAGIC "\x1f\x8b"

struct vmt_copy {
    void *from;
    FILE *to;            /* the caller closes it, if it is not NULL */
    char piece[1 << 16]; /* the last that was copied, with a NUL after it */
    size_t length;
    bool cut;      /* the gzip data ends early */
    char *problem; /* words that follow the file's name, or NULL */
};

/* Takes the descriptor over. */
void vmt_copy_begin(struct vmt_copy *copy, int fd);
/* Copies a piece. False at the end, or with `problem` set. */
bool vmt_copy_more(struct vmt_copy *copy);
void vmt_copy_end(struct vmt_copy *copy);

#endif
