/* The word of each binary that holds an engine, and its tick. Under the registry's lock. */
#ifndef VMT_RUNTIME_CONTEXT_WORDS_H
#define VMT_RUNTIME_CONTEXT_WORDS_H

#include <stdbool.h>
#include <vmtap/context.h>

/* Those who keep the words ticking. When none is left, the tick returns to 0. */
enum vmt_ticker { VMT_RECORDER = 1, VMT_HEARTBEAT = 2, VMT_DRIVER = 4 };

/* Returns 1 if the binary is new, 0 if it is known, and -1 if there are too many. */
int vmt_words_add(const struct vmtap_binary_ *binary);
void vmt_words_remove(volatile struct vmtap_word *word);
bool vmt_words_any_tracer(void);

/* Returns whether the last ticker has gone. */
bool vmt_words_set_ticker(enum vmt_ticker ticker, bool on);

/* Makes every context's next site call the library. */
void vmt_words_tick(void);
/* The time that a site's sample reaches up to. It shows with the next tick at the latest. */
void vmt_words_set_time(uint64_t time);
uint64_t vmt_words_time(void);
/* Undoes a tick from outside, if nobody keeps the words ticking. */
void vmt_words_rest(void);

#endif
