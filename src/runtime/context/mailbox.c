#include "runtime/context/mailbox.h"

#include "runtime/context/state.h"

#include <string.h>

#define NAP (250 * VMT_MICROSECOND)
#define LONGEST_WAIT (1500 * VMT_MILLISECOND)

struct vmt_mailbox vmt_mailbox = {
    .anchor = {VMT_MAILBOX_MAGIC, &vmt_mailbox.anchor, VMT_MAILBOX_VERSION},
    .reply = {.running_at = offsetof(vmt_state, run.running),
              .sampled_at = offsetof(vmt_state, sampler.mark.time),
              .stream_at = offsetof(vmt_state, emitter.stream),
              .number_at = offsetof(struct vmt_stream, number)}};

bool vmt_mailbox_read(struct vmt_letter *letter)
{
    for (int tries = 0; tries < 3 && VMT_RECEIVE(letter.serial); tries++) {
        *letter = *(const volatile struct vmt_letter *)&vmt_mailbox.letter;
        if (letter->check == vmt_letter_check(letter))
            return true;
    }
    return false;
}

/* Counts its naps, so that a clock which stands still cannot hold it. */
static void await(enum vmt_wish wish, uint64_t generation)
{
    /* Keeps our reply before our look at the letter. The command's system calls do the reverse. */
    __atomic_fetch_add(&vmt_mailbox.reply.generation, 0, __ATOMIC_SEQ_CST);
    for (uint64_t waited = 0; waited < LONGEST_WAIT && VMT_RECEIVE(letter.serial); waited += NAP) {
        struct vmt_letter letter;
        if (vmt_mailbox_read(&letter) && (letter.wish >= wish || letter.generation >= generation ||
                                          vmt_now() > letter.time + VMT_QUIET_AFTER))
            return;
        vmt_nap(NAP);
    }
}

void vmt_mailbox_await(enum vmt_wish wish)
{
    await(wish, UINT64_MAX);
}

static uint64_t replace_word(uint64_t old, uint64_t word)
{
    for (size_t at = 0; at < VMT_MAX_WORDS; at++) {
        if (vmt_mailbox.reply.words[at] == old) {
            VMT_REPLY(words[at], word);
            break;
        }
    }
    return __atomic_add_fetch(&vmt_mailbox.reply.generation, 1, __ATOMIC_SEQ_CST);
}

void vmt_mailbox_add_word(const volatile void *word)
{
    replace_word(0, (uintptr_t)word);
}

void vmt_mailbox_withdraw_word(const volatile void *word)
{
    await(VMT_WISH_GONE, replace_word((uintptr_t)word, 0));
}

void vmt_mailbox_describe(const struct vmt_record_settings *settings)
{
    struct vmt_about *about = &vmt_mailbox.reply.about;
    uint64_t spool = (uintptr_t)settings->spool;
    if (spool != about->spool) {
        VMT_REPLY(about.spool, 0);
        *about = (struct vmt_about){.serial = spool ? settings->spool->serial : 0,
                                    .start = settings->since,
                                    .mode = settings->mode,
                                    .interval = settings->interval,
                                    .alloc_bytes = settings->alloc_bytes,
                                    .clock_origin = settings->clock.origin,
                                    .clock_scale = settings->clock.scale};
        VMT_REPLY(about.spool, spool);
    } else if (settings->paused != (about->paused_since != 0)) {
        about->paused_total += settings->paused ? 0 : settings->since - about->paused_since;
        about->paused_since = settings->paused ? settings->since : 0;
    }
}

void vmt_mailbox_forget(void)
{
    /* Without a letter it writes nothing, which spares the child a copy of the page. */
    if (!VMT_RECEIVE(letter.serial))
        return;
    vmt_mailbox.letter = (struct vmt_letter){0};
    memset(vmt_mailbox.reply.threads, 0, sizeof vmt_mailbox.reply.threads);
    VMT_REPLY(token, 0);
    VMT_REPLY(answer, 0);
}
