/* Tells `vmtap record`, through the file that VMTAP_JOURNAL names, what became of each process. */
#ifndef VMT_RUNTIME_OS_JOURNAL_H
#define VMT_RUNTIME_OS_JOURNAL_H

#include <stdbool.h>

enum { VMT_JOURNAL_TEXT = 6000 };

/* Before any entry. */
void vmt_journal_read_environment(void);

/* Returns whether there is a journal, and it took the entry. */
bool vmt_journal_add(const char *verb, const char *text);
void vmt_journal_began(const char *path);
/* A recording could not begin, or was lost. The host's logger is told as well. */
__attribute__((format(printf, 1, 2))) void vmt_journal_failed(const char *format, ...);

#endif
