#include "input/copy.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#ifdef HAVE_ZLIB
#include <zlib.h>

void vmt_copy_begin(struct vmt_copy *copy, int fd)
{
    /* What is not gzipped passes through as it is. */
    *copy = (struct vmt_copy){.from = vmt_must(gzdopen(fd, "rb"))};
}

static size_t take(struct vmt_copy *copy)
{
    int code;
    int got = gzread(copy->from, copy->piece, sizeof copy->piece - 1);
    int error = errno;
    gzerror(copy->from, &code);
    copy->cut = code == Z_BUF_ERROR;
    if (got < 0 && !copy->cut)
        copy->problem =
            vmt_format("%s", code == Z_ERRNO ? strerror(error) : "its gzip data is damaged");
    return got > 0 ? (size_t)got : 0;
}

void vmt_copy_end(struct vmt_copy *copy)
{
    gzclose(copy->from);
    free(copy->problem);
}

#else

void vmt_copy_begin(struct vmt_copy *copy, int fd)
{
    *copy = (struct vmt_copy){.from = vmt_must(fdopen(fd, "rb"))};
}

static size_t take(struct vmt_copy *copy)
{
    size_t got = fread(copy->piece, 1, sizeof copy->piece - 1, copy->from);
    if (ferror(copy->from))
        copy->problem = vmt_format("%s", strerror(errno));
    else if (!copy->to && !memcmp(copy->piece, VMT_GZIP_MAGIC, 2))
        copy->problem =
            vmt_format("it is gzipped, and this build lacks zlib; pipe it through zcat");
    return got;
}

void vmt_copy_end(struct vmt_copy *copy)
{
    fclose(copy->from);
    free(copy->problem);
}

#endif

bool vmt_copy_more(struct vmt_copy *copy)
{
    copy->length = take(copy);
    copy->piece[copy->length] = '\0';
    if (!copy->to)
        copy->to = vmt_temporary_file();
    if (!copy->problem &&
        (!copy->to || fwrite(copy->piece, 1, copy->length, copy->to) < copy->length ||
         fflush(copy->to) != 0))
        copy->problem =
            vmt_format("cannot keep a temporary copy in %s: %s; %s", vmt_temporary_root(),
                       strerror(errno), errno == EMFILE ? "unpack the files first" : "set TMPDIR");
    return copy->length > 0 && !copy->problem;
}
