#include "runtime/os/journal.h"

#include "runtime/os/file.h"
#include "runtime/os/log.h"
#include "runtime/os/proc.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static char journal[PATH_MAX];
static atomic_bool kept;

void vmt_journal_read_environment(void)
{
    const char *path = vmt_getenv("VMTAP_JOURNAL");
    kept = path && vmt_absolute_path(journal, path) == 0;
}

bool vmt_journal_add(const char *verb, const char *text)
{
    char entry[VMT_JOURNAL_TEXT + 64];
    if (!kept)
        return false;
    snprintf(entry, sizeof entry, "%ld %s %s", (long)getpid(), verb, text);
    return vmt_append(journal, entry, strlen(entry) + 1, false);
}

void vmt_journal_began(const char *path)
{
    vmt_journal_add("began", path);
}

void vmt_journal_failed(const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    vmt_log("%s", text);
    vmt_journal_add("failed", text);
}
