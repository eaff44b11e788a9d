#include "base/file.h"

#include "base/caller.h"
#include "base/message.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int vmt_create(const char *path, int how)
{
    vmt_act_as_caller();
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | how, VMT_PRIVATE);
    vmt_act_as_self();
    return fd;
}

int vmt_cannot_write(const char *path)
{
    int error = errno;
    bool lowered = (error == EACCES || error == EPERM) && vmt_under_sudo();
    return vmt_error("cannot write %s: %s%s", path, strerror(error),
                     lowered ? "; under sudo, a file is made with the caller's rights (unset "
                               "SUDO_UID to write as root)"
                             : "");
}

/* Empty if the file itself is being written. */
static char draft_path[PATH_MAX];

static void remove_draft(int number)
{
    unlink(draft_path);
    signal(number, SIG_DFL);
    raise(number);
}

static int make_draft(const struct vmt_draft *draft, const struct stat *older)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    mode_t mask = umask(0);
    umask(mask);
    int length = snprintf(draft_path, sizeof draft_path, "%s.XXXXXX", draft->path);
    errno = ENAMETOOLONG;
    int fd = length < (int)sizeof draft_path ? mkstemp(draft_path) : -1;
    if (fd < 0)
        return -1;
    if (older && geteuid() == 0 && fchown(fd, older->st_uid, older->st_gid) != 0)
        vmt_note("%s now belongs to root: %s", draft->path, strerror(errno));
    fchmod(fd, older ? older->st_mode & 0777 : draft->mode & ~mask);
    for (size_t at = 0; at < sizeof endings / sizeof *endings; at++)
        if (signal(endings[at], remove_draft) == SIG_IGN)
            signal(endings[at], SIG_IGN);
    return fd;
}

int vmt_draft_open(struct vmt_draft *draft)
{
    struct stat older;
    vmt_act_as_caller();
    bool exists = lstat(draft->path, &older) == 0;
    bool special = exists && !S_ISREG(older.st_mode);
    int fd = special ? -1 : make_draft(draft, exists ? &older : NULL);
    if (fd < 0)
        draft_path[0] = '\0';
    if (fd < 0 && (special || !draft->is_input))
        fd = open(draft->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, draft->mode);
    vmt_act_as_self();
    draft->out = fd < 0 ? NULL : fdopen(fd, "wb");
    return draft->out ? 0 : vmt_cannot_write(draft->path);
}

int vmt_draft_close(struct vmt_draft *draft, int status)
{
    bool failed = ferror(draft->out);
    failed |= fclose(draft->out) != 0;
    vmt_act_as_caller();
    if (status == 0 && (failed || (draft_path[0] && rename(draft_path, draft->path) != 0)))
        status = vmt_cannot_write(draft->path);
    if (status != 0 && draft_path[0])
        unlink(draft_path);
    vmt_act_as_self();
    draft_path[0] = '\0';
    return status;
}

const char *vmt_temporary_root(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

FILE *vmt_temporary_file(void)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/vmtap-XXXXXX", vmt_temporary_root());
    int fd = mkstemp(path);
    if (fd < 0)
        return NULL;
    unlink(path);
    return fdopen(fd, "w+b");
}

char *vmt_temporary_folder(void)
{
    char *folder = vmt_format("%s/vmtap-XXXXXX", vmt_temporary_root());
    if (mkdtemp(folder))
        return folder;
    vmt_error("cannot make a folder in %s: %s; set TMPDIR", vmt_temporary_root(), strerror(errno));
    free(folder);
    return NULL;
}
