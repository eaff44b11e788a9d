#include "record/journal.h"

#include "base/file.h"
#include "base/message.h"
#include "base/text.h"
#include "input/family.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define VARIABLE "VMTAP_JOURNAL"

/* Any user may append, but only those who were given the file's name can find it. */
char *vmt_journal_open(void)
{
    char *folder = vmt_format("%s/vmtap-XXXXXX", vmt_temporary_root());
    char *path = mkdtemp(folder) ? vmt_format("%s/XXXXXX", folder) : NULL;
    int fd = path ? mkstemp(path) : -1;
    char *whole =
        fd >= 0 && fchmod(fd, 0622) == 0 && chmod(folder, 0711) == 0 ? realpath(path, NULL) : NULL;
    if (fd >= 0)
        close(fd);
    if (whole)
        setenv(VARIABLE, whole, 1);
    else
        unsetenv(VARIABLE);
    free(folder);
    free(path);
    return whole;
}

/* Returns whether it is a loss. The entry is another process's word, and is only ever printed. */
static bool take_entry(const char *entry, struct vmt_journal *journal)
{
    enum { MOST_SHOWN = 5 };
    struct stat status;
    char *rest;
    long pid = strtol(entry, &rest, 10);
    bool began = !strncmp(rest, " began ", strlen(" began "));
    if (!began && strncmp(rest, " failed ", strlen(" failed ")) != 0) {
        if (*rest)
            *VMT_APPEND(journal->others) = vmt_format("%s", rest + 1);
        return false;
    }
    const char *words = strchr(rest + 1, ' ') + 1;
    journal->engines++;
    if (began && (lstat(words, &status) == 0 || errno != ENOENT || vmt_has_parts(words)))
        return false;
    if (journal->losses < MOST_SHOWN && began)
        vmt_note("process %ld recorded to %s, but that file was removed or renamed", pid, words);
    else if (journal->losses < MOST_SHOWN)
        vmt_note("process %ld: %s", pid, words);
    else if (journal->losses == MOST_SHOWN)
        vmt_note("more processes lost their recordings");
    return true;
}

struct vmt_journal vmt_journal_close(char *path)
{
    struct vmt_journal journal = {0};
    FILE *file = path ? fopen(path, "rb") : NULL;
    char *entry = NULL;
    size_t room = 0;
    while (file && getdelim(&entry, &room, '\0', file) > 0)
        journal.losses += take_entry(entry, &journal);
    if (file)
        fclose(file);
    if (path) {
        unlink(path);
        *strrchr(path, '/') = '\0';
        rmdir(path);
    }
    free(entry);
    free(path);
    return journal;
}
