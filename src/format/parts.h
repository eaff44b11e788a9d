/*
 * The files of a recording that rotates. The one being written is FILE, or FILE.PID for a further
 * process. A finished one, a part, has its start after that: FILE.20261229T120455.123Z, in UTC.
 *
 * Nothing here calls malloc() on Linux, as libvmtap's writer may not.
 */
#ifndef VMT_FORMAT_PARTS_H
#define VMT_FORMAT_PARTS_H

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

/* Of the first `length` bytes of a name, how many come before a part's time. All, if it has none.
 */
size_t vmt_part_stem(const char *name, size_t length);

/*
 * Renames `path`, which must be the regular file of `fd`, to `part`. `*unix_time` goes into that
 * name, and moves on if the name is taken. Returns 0 or a negative errno.
 */
int vmt_part_make(int fd, const char *path, uint64_t *unix_time, char part[PATH_MAX]);

struct vmt_keep {
    size_t family;  /* the length of FILE, without its folder */
    uint64_t files; /* of one process, or 0 */
    uint64_t bytes; /* of all, or 0 */
};

/*
 * Removes the family's oldest parts, until those of `path` are few enough and all are small enough.
 * So the parts of processes that have ended go in their turn too. The newest always stays.
 */
void vmt_parts_prune(const char *path, const struct vmt_keep *keep);

#endif
