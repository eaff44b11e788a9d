#include "input/family.h"

#include "base/text.h"
#include "format/records.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

void vmt_paths_clear(vmt_paths *paths)
{
    while (paths->count)
        free(paths->at[--paths->count]);
    free(paths->at);
    *paths = (vmt_paths){0};
}

bool vmt_is_recording(const char *path)
{
    char magic[VMT_MAGIC_SIZE];
    struct stat status;
    FILE *file = lstat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "rb") : NULL;
    if (!file)
        return false;
    size_t got = fread(magic, 1, sizeof magic, file);
    fclose(file);
    return memcmp(magic, VMT_MAGIC, got) == 0;
}

vmt_paths vmt_find_family(const char *path)
{
    vmt_paths found = {0};
    const char *base = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    size_t length = strlen(base);
    struct dirent **entries = NULL;
    char *folder = vmt_format("%.*s.", (int)(base - path), path);
    int count = scandir(folder, &entries, NULL, alphasort);
    for (int at = 0; at < count; at++) {
        const char *entry = entries[at]->d_name;
        const char *suffix = strncmp(entry, base, length) == 0 ? entry + length : "no";
        bool numbered = *suffix == '.' && suffix[1] && !suffix[strspn(suffix, ".0123456789")];
        char *name = vmt_format("%s%s", path, suffix);
        if ((!*suffix || numbered) && vmt_is_recording(name))
            *VMT_APPEND(found) = name;
        else
            free(name);
        free(entries[at]);
    }
    free(entries);
    free(folder);
    return found;
}
