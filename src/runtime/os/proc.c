#include "runtime/os/proc.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *vmt_getenv(const char *name)
{
#if defined(HAVE_SECURE_GETENV) && defined(VMT_LINUX)
    const char *value = secure_getenv(name);
#elif defined(HAVE_ISSETUGID)
    const char *value = issetugid() ? NULL : getenv(name);
#else
    const char *value = getuid() != geteuid() || getgid() != getegid() ? NULL : getenv(name);
#endif
    return value && *value ? value : NULL;
}

#ifdef VMT_LINUX
#define IN_PROC(name) "/proc/self/" name
#else
#define IN_PROC(name) ""
#endif

size_t vmt_read_text(const char *path, char *text, size_t size)
{
    int fd = *path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    ssize_t got = fd >= 0 ? read(fd, text, size - 1) : 0;
    size_t length = got > 0 ? (size_t)got : 0;
    if (fd >= 0)
        close(fd);
    text[length] = '\0';
    return length;
}

size_t vmt_read_task(uint64_t os_thread, const char *name, char *text, size_t size)
{
    char path[64] = "";
    if (*IN_PROC("task"))
        snprintf(path, sizeof path, "%s/%" PRIu64 "/%s", IN_PROC("task"), os_thread, name);
    return vmt_read_text(path, text, size);
}

/* A line is `START-END PERMISSIONS OFFSET DEVICE INODE PATH`. */
static bool path_in_line(const char *line, uint64_t address, char *path, size_t size)
{
    char *dash;
    const char *found = strchr(line, '/');
    return strtoull(line, &dash, 16) <= address && *dash == '-' &&
           address < strtoull(dash + 1, NULL, 16) && found &&
           (size_t)snprintf(path, size, "%s", found) < size;
}

bool vmt_path_of_mapping(uint64_t address, char *path, size_t size)
{
    char text[8192];
    size_t held = 0;
    bool found = false;
    int fd = open(IN_PROC("maps"), O_RDONLY | O_CLOEXEC);
    for (ssize_t got; fd >= 0 && !found && (got = read(fd, text + held, sizeof text - held)) > 0;) {
        char *line = text;
        const char *end = text + held + got;
        for (char *next; !found && (next = memchr(line, '\n', (size_t)(end - line)));
             line = next + 1) {
            *next = '\0';
            found = path_in_line(line, address, path, size);
        }
        held = (size_t)(end - line);
        memmove(text, line, held);
    }
    if (fd >= 0)
        close(fd);
    return found;
}

void vmt_command_line(char *text, size_t size)
{
    size_t length = vmt_read_text(IN_PROC("cmdline"), text, size);
    for (size_t at = 0; at + 1 < length; at++)
        if (!text[at])
            text[at] = ' ';
}

unsigned vmt_count_threads(void)
{
    /* After the name come the state, and as the 18th field the number of threads. */
    char text[1024];
    vmt_read_text(IN_PROC("stat"), text, sizeof text);
    const char *field = strrchr(text, ')');
    bool main_has_exited = field && strncmp(field, ") Z", 3) == 0;
    for (int skipped = 0; field && skipped < 18; skipped++)
        field = strchr(field + 1, ' ');
    return field ? (unsigned)strtoul(field, NULL, 10) - main_has_exited : 0;
}
