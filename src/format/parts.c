#include "format/parts.h"

#include "format/heap.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef VMT_LINUX
#include <sys/syscall.h>
#endif

#define STAMP ".00000000T000000.000Z"
enum { STAMP_LENGTH = sizeof STAMP - 1, NANOSECONDS_IN_MILLISECOND = 1000000 };

size_t vmt_part_stem(const char *name, size_t length)
{
    if (length <= STAMP_LENGTH)
        return length;
    const char *stamp = name + length - STAMP_LENGTH;
    for (size_t at = 0; at < STAMP_LENGTH; at++)
        if (STAMP[at] == '0' ? stamp[at] < '0' || stamp[at] > '9' : stamp[at] != STAMP[at])
            return length;
    return length - STAMP_LENGTH;
}

static unsigned days_in_month(unsigned year, unsigned month)
{
    static const uint8_t days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    bool leaps = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return days[month - 1] + (month == 2 && leaps);
}

/* Not gmtime_r(), which takes a lock of the host's, allocates, and reads the time zone's file. */
static bool name_part(char part[PATH_MAX], const char *path, uint64_t unix_time)
{
    uint64_t milliseconds = unix_time / NANOSECONDS_IN_MILLISECOND;
    unsigned second = (unsigned)(milliseconds / 1000 % 86400);
    unsigned days = (unsigned)(milliseconds / 1000 / 86400);
    unsigned year = 1970;
    unsigned month = 1;
    while (days >= days_in_month(year, month)) {
        days -= days_in_month(year, month);
        year += month / 12;
        month = month % 12 + 1;
    }
    return snprintf(part, PATH_MAX, "%s.%04u%02u%02uT%02u%02u%02u.%03uZ", path, year, month,
                    days + 1, second / 3600, second / 60 % 60, second % 60,
                    (unsigned)(milliseconds % 1000)) < PATH_MAX;
}

int vmt_part_make(int fd, const char *path, uint64_t *unix_time, char part[PATH_MAX])
{
    struct stat ours;
    struct stat named;
    if (fstat(fd, &ours) != 0 || lstat(path, &named) != 0)
        return -errno;
    if (!S_ISREG(named.st_mode))
        return -EINVAL;
    if (named.st_dev != ours.st_dev || named.st_ino != ours.st_ino)
        return -EEXIST;
    for (;; *unix_time += NANOSECONDS_IN_MILLISECOND) {
        if (!name_part(part, path, *unix_time))
            return -ENAMETOOLONG;
        if (lstat(part, &named) != 0)
            return errno == ENOENT && rename(path, part) == 0 ? 0 : -errno;
    }
}

struct found_part {
    char ending[63]; /* what follows FILE */
    bool own;
    uint64_t size;
};

struct part_search {
    int folder;
    const char *own; /* the base name of the file being written */
    size_t family;
    struct found_part *parts;
    size_t count, room;
};

static void consider(struct part_search *search, const char *name)
{
    struct stat status;
    size_t length = strlen(name);
    size_t stem = vmt_part_stem(name, length);
    const char *ending = name + search->family;
    if (stem == length || stem < search->family || memcmp(name, search->own, search->family) != 0 ||
        *ending != '.' || strspn(ending, ".0123456789") < stem - search->family ||
        length - search->family >= sizeof search->parts->ending ||
        fstatat(search->folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
        !S_ISREG(status.st_mode))
        return;
    struct found_part *parts =
        vmt_heap_grow(search->parts, &search->room, search->count + 1, sizeof *parts);
    if (!parts)
        return;
    search->parts = parts;
    struct found_part *part = &parts[search->count++];
    memcpy(part->ending, ending, length - search->family + 1);
    part->own = stem == strlen(search->own) && memcmp(name, search->own, stem) == 0;
    part->size = (uint64_t)status.st_size;
}

#ifdef VMT_LINUX

static void list_folder(struct part_search *search)
{
    /* The kernel's linux_dirent64: two numbers of 64 bits, the entry's size, a type, the name. */
    enum { SIZE_AT = 16, NAME_AT = 19 };
    _Alignas(8) char entries[8192];
    for (long got; (got = syscall(SYS_getdents64, search->folder, entries, sizeof entries)) > 0;) {
        uint16_t size;
        for (long at = 0; at < got; at += size) {
            memcpy(&size, entries + at + SIZE_AT, sizeof size);
            consider(search, entries + at + NAME_AT);
        }
    }
}

#else

static void list_folder(struct part_search *search)
{
    int fd = fcntl(search->folder, F_DUPFD_CLOEXEC, 0);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        consider(search, entry->d_name);
    if (folder)
        closedir(folder);
    else if (fd >= 0)
        close(fd);
}

#endif

static const char *stamp_of(const struct found_part *part)
{
    return part->ending + strlen(part->ending) - STAMP_LENGTH;
}

static struct found_part take_oldest(struct part_search *search)
{
    struct found_part *oldest = search->parts;
    for (struct found_part *part = oldest; part < search->parts + search->count; part++)
        if (strcmp(stamp_of(part), stamp_of(oldest)) < 0)
            oldest = part;
    struct found_part taken = *oldest;
    *oldest = search->parts[--search->count];
    return taken;
}

static void remove_excess(struct part_search *search, const struct vmt_keep *keep)
{
    char name[PATH_MAX];
    uint64_t files = 0;
    uint64_t bytes = 0;
    for (size_t at = 0; at < search->count; at++) {
        files += search->parts[at].own;
        bytes += search->parts[at].size;
    }
    while (search->count > 1 &&
           ((keep->files && files > keep->files) || (keep->bytes && bytes > keep->bytes))) {
        struct found_part part = take_oldest(search);
        snprintf(name, sizeof name, "%.*s%s", (int)search->family, search->own, part.ending);
        unlinkat(search->folder, name, 0);
        files -= part.own;
        bytes -= part.size;
    }
}

void vmt_parts_prune(const char *path, const struct vmt_keep *keep)
{
    char folder[PATH_MAX];
    const char *slash = strrchr(path, '/');
    struct part_search search = {.own = slash ? slash + 1 : path, .family = keep->family};
    if ((!keep->files && !keep->bytes) || strlen(search.own) < keep->family)
        return;
    snprintf(folder, sizeof folder, "%.*s.", (int)(search.own - path), path);
    search.folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (search.folder < 0)
        return;
    list_folder(&search);
    remove_excess(&search, keep);
    vmt_heap_free(search.parts);
    close(search.folder);
}
