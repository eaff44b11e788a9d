#include "attach/semaphores.h"

#include "attach/probes.h"

#include <errno.h>

#ifdef VMT_LINUX

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#ifdef __aarch64__
static const uint8_t nop[] = {0x1f, 0x20, 0x03, 0xd5};
#else
static const uint8_t nop[] = {0x90};
#endif

static bool is_idle(int memory, const struct vmt_probe_file *file, uint64_t semaphore)
{
    for (const struct vmt_site *site = file->sites; site < file->sites + file->site_count; site++) {
        uint8_t code[sizeof nop];
        if (site->semaphore == semaphore &&
            (pread(memory, code, sizeof code, (off_t)(file->bias + site->address)) != sizeof code ||
             memcmp(code, nop, sizeof nop) != 0))
            return false;
    }
    return true;
}

static int lower(int memory, const struct vmt_probe_file *file)
{
    static const uint16_t zero;
    for (const struct vmt_site *site = file->sites; site < file->sites + file->site_count; site++) {
        off_t place = (off_t)(file->bias + site->semaphore);
        uint16_t level = 0;
        if (site->semaphore && pread(memory, &level, sizeof level, place) == sizeof level &&
            level && is_idle(memory, file, site->semaphore) &&
            pwrite(memory, &zero, sizeof zero, place) < 0)
            return -errno;
    }
    return 0;
}

int vmt_lower_idle_semaphores(pid_t pid)
{
    char path[64];
    struct vmt_probe_files found = {0};
    snprintf(path, sizeof path, "/proc/%d/mem", (int)pid);
    /* Opened first: after an exec, it reaches no memory at all. */
    int memory = open(path, O_RDWR | O_CLOEXEC);
    if (memory < 0)
        return errno == ENOENT ? -ESRCH : -errno;
    int error = vmt_probes_of_process(pid, "vmtap", &found);
    for (size_t at = 0; !error && at < found.count; at++)
        error = lower(memory, &found.files[at]);
    vmt_probe_files_free(&found);
    close(memory);
    return error;
}

#else

int vmt_lower_idle_semaphores(pid_t pid)
{
    (void)pid;
    return -ENOSYS;
}

#endif
