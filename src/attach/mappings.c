/* The files that a process has mapped, and a path to each that works from outside it. */
#include "attach/probes.h"

#include "attach/process.h"
#include "base/memory.h"

#include <errno.h>

#if defined(VMT_LINUX) && defined(VMT_LIBELF)

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint64_t inode;
    const char *name;
};

static bool parse_code_mapping(char *line, struct mapping *mapping)
{
    char modes[5];
    int name = 0;
    line[strcspn(line, "\n")] = '\0';
    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n", &mapping->start,
               &mapping->end, modes, &mapping->offset, &mapping->inode, &name) != 5)
        return false;
    mapping->name = line + name;
    return strchr(modes, 'x') && mapping->inode != 0 && mapping->name[0] == '/';
}

static bool same_file(const char *path, const struct stat *wanted)
{
    struct stat about;
    return stat(path, &about) == 0 && about.st_dev == wanted->st_dev &&
           about.st_ino == wanted->st_ino;
}

/*
 * Only map_files is sure to be the mapped file, but it needs privilege, and it goes with the
 * process. So a path that lasts is preferred, if it leads to the same file.
 */
static bool find_path(pid_t pid, const struct mapping *mapping, char *path, size_t size,
                      struct stat *about)
{
    char rooted[PATH_MAX];
    snprintf(rooted, sizeof rooted, "/proc/%d/root%s", (int)pid, mapping->name);
    snprintf(path, size, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, (int)pid, mapping->start,
             mapping->end);
    if (stat(path, about) != 0) {
        snprintf(path, size, "/proc/%d/exe", (int)pid);
        if ((stat(path, about) != 0 || about->st_ino != mapping->inode) &&
            (stat(rooted, about) != 0 || about->st_ino != mapping->inode))
            return false;
    }
    if (same_file(mapping->name, about))
        snprintf(path, size, "%s", mapping->name);
    else if (same_file(rooted, about))
        snprintf(path, size, "%s", rooted);
    return true;
}

static void add_mapping(pid_t pid, const struct mapping *mapping, const char *provider,
                        struct vmt_probe_files *found)
{
    char path[PATH_MAX];
    struct stat about;
    size_t before = found->count;
    if (!find_path(pid, mapping, path, sizeof path, &about)) {
        found->unreadable++;
        return;
    }
    for (size_t at = 0; at < before; at++)
        if (same_file(found->files[at].path, &about))
            return;
    int error = vmt_probes_of_file(path, provider, found);
    found->unreadable += error && error != -ENOEXEC;
    if (found->count > before) {
        free(found->files[before].name);
        found->files[before].name = vmt_copy_text(mapping->name, strlen(mapping->name));
        found->files[before].bias =
            mapping->start - mapping->offset - found->files[before].code_shift;
    }
}

int vmt_probes_of_process(pid_t pid, const char *provider, struct vmt_probe_files *found)
{
    char path[64];
    pid = vmt_process_live_thread(pid);
    snprintf(path, sizeof path, "/proc/%d/maps", (int)pid);
    FILE *maps = fopen(path, "re");
    if (!maps)
        return errno == ENOENT ? -ESRCH : -errno;
    char *line = NULL;
    size_t room = 0;
    bool any = false;
    while (getline(&line, &room, maps) > 0) {
        struct mapping mapping;
        any = true;
        if (parse_code_mapping(line, &mapping))
            add_mapping(pid, &mapping, provider, found);
    }
    free(line);
    fclose(maps);
    /* A zombie has no mappings. */
    return any ? 0 : -ESRCH;
}

#else

int vmt_probes_of_process(pid_t pid, const char *provider, struct vmt_probe_files *found)
{
    (void)pid, (void)provider, (void)found;
    return -ENOTSUP;
}

#endif
