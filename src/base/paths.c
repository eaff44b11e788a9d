#include "base/paths.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *vmt_program = "vmtap";

const char *vmt_base_name(const char *path)
{
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

char *vmt_folder_of(const char *path)
{
    return vmt_format("%.*s.", (int)(vmt_base_name(path) - path), path);
}

char *vmt_find_program(const char *folders, const char *name, bool (*accept)(const char *path))
{
    while (folders && *folders) {
        size_t length = strcspn(folders, ":");
        char *path = vmt_format("%.*s/%s", (int)length, folders, name);
        if (length > 0 && access(path, X_OK) == 0 && (!accept || accept(path)))
            return path;
        free(path);
        folders += length + (folders[length] == ':');
    }
    return NULL;
}

static char *find_self(void)
{
#ifdef VMT_LINUX
    char *self = realpath("/proc/self/exe", NULL);
    if (self)
        return self;
#endif
    if (strchr(vmt_program, '/'))
        return realpath(vmt_program, NULL);
    char *found = vmt_find_program(getenv("PATH"), vmt_program, NULL);
    char *real = found ? realpath(found, NULL) : NULL;
    free(found);
    return real;
}

char *vmt_find_installed(const char *const *folders, const char *name)
{
    char *home = find_self();
    char *found = NULL;
    if (home)
        strrchr(home, '/')[1] = '\0';
    for (; *folders && !found; folders++) {
        const char *from = **folders == '/' ? "" : home;
        char *path = from ? vmt_format("%s%s/%s", from, *folders, name) : NULL;
        found = path ? realpath(path, NULL) : NULL;
        free(path);
    }
    free(home);
    return found;
}
