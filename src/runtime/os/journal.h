/* Tells `vmtap record`, through the file that VMTAP_JOURNAL names, what became of each process. */
#ifndef VMT_RUNTIME_OS_JOURNAL_H
#define VMT_RUNTIME_OS_JOURNAL_H

/* Once, before any entry. */
void vmt_journal_read_environment(void);

void vmt_journal_began(const char *path);
/* A recording could not begin, or was lost. The host's logger is told as well. */
__attribute__((format(printf, 1, 2))) void vmt_journal_failed(const char *format, ...);

#endif
