/* The library's end of format/mailbox.h. */
#ifndef VMT_RUNTIME_CONTEXT_MAILBOX_H
#define VMT_RUNTIME_CONTEXT_MAILBOX_H

#include "format/mailbox.h"
#include "runtime/record/settings.h"

extern struct vmt_mailbox vmt_mailbox;

/* Another process is at the other end, so each access is one of these. */
#define VMT_RECEIVE(member) __atomic_load_n(&vmt_mailbox.member, __ATOMIC_ACQUIRE)
#define VMT_REPLY(member, value)                                                                   \
    __atomic_store_n(&vmt_mailbox.reply.member, value, __ATOMIC_RELEASE)

/* False if there is none, or it is being written. */
bool vmt_mailbox_read(struct vmt_letter *letter);

/* Waits, for 1.5 s at most, while a command is at work and has not come as far as `wish`. */
void vmt_mailbox_await(enum vmt_wish wish);

/* The time of the latest tick: the command's if that ticks, and otherwise `own`. */
static inline uint64_t vmt_mailbox_tick_time(uint64_t own)
{
    return VMT_RECEIVE(reply.answer) == VMT_GRANTED ? VMT_RECEIVE(letter.tick_time) : own;
}

/* The rest need the registry's lock. */

/* Tells of a binary's word. Once it is withdrawn, no command writes it. */
void vmt_mailbox_add_word(const volatile void *word);
void vmt_mailbox_withdraw_word(const volatile void *word);

void vmt_mailbox_describe(const struct vmt_record_settings *settings);

/* In the child of a fork, which no command drives. */
void vmt_mailbox_forget(void);

#endif
