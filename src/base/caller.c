#include "base/caller.h"

#include "base/message.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static unsigned depth;
static gid_t own_group;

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
    if (getuid() != 0 || !read_id("SUDO_UID", &uid) || !read_id("SUDO_GID", &gid) || uid == 0)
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

bool vmt_under_sudo(void)
{
    uid_t user;
    gid_t group;
    return find_caller(&user, &group);
}

void vmt_act_as_caller(void)
{
    uid_t user;
    gid_t group;
    int saved = errno;
    if (depth++ == 0 && find_caller(&user, &group)) {
        own_group = getegid();
        if (!join_groups(user, group) || setegid(group) != 0 || seteuid(user) != 0)
            exit(vmt_error("cannot take the rights of the user who called sudo: %s; unset "
                           "SUDO_UID to write as root",
                           strerror(errno)));
    }
    errno = saved;
}

void vmt_act_as_self(void)
{
    int saved = errno;
    if (--depth == 0 && vmt_under_sudo() && (seteuid(0) != 0 || setegid(own_group) != 0))
        exit(vmt_error("cannot take back root's rights: %s", strerror(errno)));
    errno = saved;
}

bool vmt_become_caller(void)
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
