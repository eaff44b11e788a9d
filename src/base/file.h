/* The only ways in which the command makes a file. Under sudo, it has the caller's rights. */
#ifndef VMT_BASE_FILE_H
#define VMT_BASE_FILE_H

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

/* Labels reveal paths and URLs, so a file is private unless the user asked for it by name. */
enum { VMT_PRIVATE = 0600, VMT_SHARED = 0666 };

/* A private file, for writing as results come. `how` is O_TRUNC or O_EXCL. -1 sets errno. */
int vmt_create(const char *path, int how);

/* Reports that `path` could not be written, for the reason in errno. Returns VMT_FAILURE. */
int vmt_cannot_write(const char *path);

/*
 * A file that appears whole or not at all, even after Ctrl-C; one at a time. A pipe, a device or a
 * link is written through, and so is a file in a folder that takes no draft, unless `is_input`.
 */
struct vmt_draft {
    const char *path;
    mode_t mode;   /* of a new file; an older one keeps its own */
    bool is_input; /* the older file is read meanwhile */
    FILE *out;
};

/* Set all but `out` first. Each returns an exit status, after reporting a failure. */
int vmt_draft_open(struct vmt_draft *draft);
/* Puts the draft in the file's place if `status` is 0, and otherwise drops it. */
int vmt_draft_close(struct vmt_draft *draft, int status);

/* $TMPDIR, or /tmp. */
const char *vmt_temporary_root(void);
/* Has no name, and is not closed on exec. NULL sets errno. */
FILE *vmt_temporary_file(void);
/* A new private folder of this process's own. NULL after reporting. Free it. */
char *vmt_temporary_folder(void);

#endif
