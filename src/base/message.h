/* All that the command says on stderr, and its exit statuses. */
#ifndef VMT_BASE_MESSAGE_H
#define VMT_BASE_MESSAGE_H

#include <stdint.h>

enum { VMT_FAILURE = 1, VMT_USAGE = 2 };

/* Each prints `vmtap: ` and one line, with control characters escaped. */
__attribute__((format(printf, 1, 2))) void vmt_note(const char *format, ...);
/* Returns VMT_FAILURE. */
__attribute__((format(printf, 1, 2))) int vmt_error(const char *format, ...);
/* Points to the help of `command`, which may be NULL. Returns VMT_USAGE. */
__attribute__((format(printf, 2, 3))) int vmt_usage_error(const char *command, const char *format,
                                                          ...);

/* Shows how many bytes have been read, on a terminal, from a second after the first call. */
void vmt_progress(uint64_t done, uint64_t all);
/* Call it before printing on stdout. A message calls it itself. */
void vmt_progress_clear(void);

#endif
