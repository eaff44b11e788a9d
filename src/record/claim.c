/* Takes the name of a recording from the run before, but never from a run that still goes on. */
#include "record/claim.h"

#include "base/message.h"
#include "base/paths.h"
#include "base/text.h"
#include "format/label.h"
#include "input/family.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/*
 * A recorder locks one byte of the folder, chosen by the name, and holds that until it exits. A
 * folder opens only for reading, so the lock is a shared one, and each looks for the others'.
 */
static bool is_in_use(const char *path)
{
#ifdef F_OFD_SETLK
    const char *base = vmt_base_name(path);
    char *folder = vmt_folder_of(path);
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    free(folder);
    struct flock lock = {.l_type = F_RDLCK,
                         .l_start =
                             (off_t)(vmt_label_hash(VMT_KIND_TEXT, base, strlen(base)) >> 34),
                         .l_len = 1};
    if (fd < 0 || fcntl(fd, F_OFD_SETLK, &lock) != 0)
        return false;
    lock.l_type = F_WRLCK;
    if (fcntl(fd, F_OFD_GETLK, &lock) != 0 || lock.l_type == F_UNLCK)
        return false;
    close(fd);
    return true;
#else
    (void)path;
    return false;
#endif
}

/* The last run's files become FILE.old and FILE.old.PID, so that none is taken for this run's. */
static bool make_way(const char *path)
{
    struct stat status;
    bool exists = lstat(path, &status) == 0;
    /* As mktemp(1) leaves it. */
    if (exists && S_ISREG(status.st_mode) && status.st_size == 0) {
        unlink(path);
    } else if (exists && S_ISREG(status.st_mode) && faccessat(AT_FDCWD, path, R_OK, AT_EACCESS)) {
        vmt_error("cannot read %s, to see whether it is a recording: %s; remove it, or name "
                  "another with -o",
                  path, strerror(errno));
        return false;
    } else if (exists && !vmt_is_recording(path)) {
        vmt_error("%s exists and is not a recording; remove it, or name another with -o", path);
        return false;
    }
    char *old = vmt_format("%s.old", path);
    vmt_paths files = vmt_find_family(path);
    vmt_paths older = vmt_find_family(old);
    for (size_t at = 0; files.count && at < older.count; at++)
        unlink(older.at[at]);
    int error = 0;
    for (size_t at = 0; at < files.count && !error; at++) {
        char *moved = vmt_format("%s%s", old, files.at[at] + strlen(path));
        error = lstat(moved, &status) == 0 ? EEXIST : rename(files.at[at], moved) != 0 ? errno : 0;
        if (error)
            vmt_error("cannot move %s to %s: %s", files.at[at], moved, strerror(error));
        free(moved);
    }
    vmt_paths_clear(&files);
    vmt_paths_clear(&older);
    free(old);
    return !error;
}

char *vmt_claim_name(const char *path)
{
    char *name =
        is_in_use(path) ? vmt_format("%s.%d", path, (int)getpid()) : vmt_format("%s", path);
    if (strcmp(name, path) != 0)
        vmt_note("another vmtap is recording to %s, so this one writes %s", path, name);
    if (make_way(name))
        return name;
    free(name);
    return NULL;
}
