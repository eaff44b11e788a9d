#include "runtime/context/words.h"

#include "runtime/context/mailbox.h"

static struct {
    /* Aligned, so that nothing which an engine reads shares a cache line with a tick's writes. */
    _Alignas(64) uint64_t time;
    size_t count;
    unsigned tickers;
    uint16_t tick; /* it never starts over, so a context that was idle does not know the new one */
    struct vmtap_binary_ binaries[VMT_MAX_WORDS];
} words;

static void write_tick(volatile struct vmtap_word *word, bool ticking)
{
    /* Keeps the time before the tick, for the acquire in the site that sees the tick. */
    __atomic_store_n(&word->bits.part.tick, ticking ? words.tick : 0, __ATOMIC_RELEASE);
}

int vmt_words_add(const struct vmtap_binary_ *binary)
{
    for (size_t index = 0; index < words.count; index++)
        if (words.binaries[index].word == binary->word)
            return 0;
    if (words.count == VMT_MAX_WORDS)
        return -1;
    VMTAP_STORE_(binary->word->tick_time, vmt_words_time());
    words.binaries[words.count++] = *binary;
    write_tick(binary->word, words.tickers);
    vmt_mailbox_add_word(binary->word);
    return 1;
}

void vmt_words_remove(volatile struct vmtap_word *word)
{
    for (size_t index = 0; index < words.count; index++)
        if (words.binaries[index].word == word)
            words.binaries[index] = words.binaries[--words.count];
    vmt_mailbox_withdraw_word(word);
    write_tick(word, false);
}

bool vmt_words_any_tracer(void)
{
    for (size_t index = 0; index < words.count; index++)
        if (words.binaries[index].enabled())
            return true;
    return false;
}

bool vmt_words_set_ticker(enum vmt_ticker ticker, bool on)
{
    unsigned before = words.tickers;
    words.tickers = on ? before | ticker : before & ~ticker;
    if (words.tickers || before)
        vmt_words_tick();
    return before && !words.tickers;
}

void vmt_words_tick(void)
{
    words.tick = words.tick % (UINT16_MAX - 1) + 1;
    for (size_t index = 0; index < words.count; index++)
        write_tick(words.binaries[index].word, words.tickers);
}

void vmt_words_set_time(uint64_t time)
{
    words.time = time;
    for (size_t index = 0; index < words.count; index++)
        VMTAP_STORE_(words.binaries[index].word->tick_time, time);
}

uint64_t vmt_words_time(void)
{
    return vmt_mailbox_tick_time(words.time);
}

void vmt_words_rest(void)
{
    for (size_t index = 0; index < words.count && !words.tickers; index++)
        write_tick(words.binaries[index].word, false);
}
