/* The tracer needs root. The command and the output file belong to whoever called sudo. */
#include "script/script.h"

#include "base/child.h"
#include "base/message.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool read_id(const char *variable, unsigned long *id)
{
    const char *text = getenv(variable);
    char *end;
    if (!text || !*text)
        return false;
    *id = strtoul(text, &end, 10);
    return *end == '\0' && *id < UINT32_MAX;
}

static bool find_caller(uid_t *user, gid_t *group)
{
    unsigned long uid;
    unsigned long gid;
    if (geteuid() != 0 || !read_id("SUDO_UID", &uid) || !read_id("SUDO_GID", &gid) || uid == 0)
        return false;
    *user = (uid_t)uid;
    *group = (gid_t)gid;
    return true;
}

static bool join_groups(uid_t user, gid_t group)
{
    const struct passwd *account = getpwuid(user);
    return (account ? initgroups(account->pw_name, group) : setgroups(1, &group)) == 0;
}

static bool become_caller(void)
{
    uid_t user;
    gid_t group;
    if (!find_caller(&user, &group))
        return true;
    const struct passwd *account = getpwuid(user);
    if (account) {
        setenv("HOME", account->pw_dir, 1);
        setenv("USER", account->pw_name, 1);
        setenv("LOGNAME", account->pw_name, 1);
    }
    return join_groups(user, group) && setgid(group) == 0 && setuid(user) == 0;
}

pid_t vmt_script_start_command(char *const *command, int *gate)
{
    int ends[2];
    char nothing;
    if (pipe(ends) != 0)
        return -1;
    fflush(NULL);
    pid_t child = fork();
    if (child != 0) {
        close(ends[0]);
        *gate = ends[1];
        return child;
    }
    close(ends[1]);
    while (read(ends[0], &nothing, 1) < 0 && errno == EINTR)
        ;
    close(ends[0]);
    if (!become_caller()) {
        vmt_note("cannot become the user who called sudo: %s", strerror(errno));
        _exit(126);
    }
    execvp(command[0], command);
    int error = errno;
    vmt_note("cannot run %s: %s%s", command[0], strerror(error),
             error == ENOENT && getenv("SUDO_UID") ? "; sudo changes PATH, so give its path" : "");
    _exit(error == ENOENT ? 127 : 126);
}

FILE *vmt_script_create_as_caller(const char *path)
{
    uid_t user;
    gid_t group;
    gid_t own_group = getegid();
    bool lowered = find_caller(&user, &group);
    int descriptor = -1;
    /* Only the owner may read it, because labels reveal paths and URLs. */
    if (!lowered || (join_groups(user, group) && setegid(group) == 0 && seteuid(user) == 0))
        descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    int error = errno;
    if (lowered && (seteuid(0) != 0 || setegid(own_group) != 0))
        return NULL;
    errno = error;
    return descriptor < 0 ? NULL : fdopen(descriptor, "w");
}
