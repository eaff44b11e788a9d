/*
 * A process with no libvmtap, whose mailbox grants every request and then shows a spool of
 * nonsense: lists that circle, blocks that are huge or overlap, bytes that are no records. It
 * changes all of it again and again, until its input ends.
 *
 * usage: forger SEED [flight]
 */
#include "format/mailbox.h"
#include "format/spool.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { BLOCKS = 64, SERIAL = 7 };

static volatile struct vmt_mailbox mailbox = {
    .anchor = {VMT_MAILBOX_MAGIC, (const struct vmt_anchor *)&mailbox.anchor, VMT_MAILBOX_VERSION}};
static volatile struct vmt_spool spool;
static _Alignas(64) char arena[BLOCKS * 128 + VMT_MAX_CHUNK];
static char word[64];
static uint64_t state;

static uint64_t next(void)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state >> 24;
}

/* Mostly the sound value, so that the reader gets far. */
static uint64_t mostly(uint64_t sound)
{
    const uint64_t wild[] = {0, 1, UINT64_MAX, UINT32_MAX, (uintptr_t)arena, next(), sound + 1};
    return next() % 64 ? sound : wild[next() % (sizeof wild / sizeof *wild)];
}

static struct vmt_block *block_at(size_t at)
{
    return (struct vmt_block *)(void *)(arena + at % BLOCKS * 128);
}

static void forge_spool(uint64_t round)
{
    for (size_t at = 0; at < BLOCKS; at++) {
        volatile struct vmt_block *block = block_at(at);
        uint32_t size = next() % 8 ? 1024 : VMT_MAX_CHUNK;
        block->next = (struct vmt_block *)(uintptr_t)mostly((uintptr_t)block_at(at + 1));
        block->previous =
            (struct vmt_block *)(uintptr_t)mostly(at ? (uintptr_t)block_at(at - 1) : 0);
        block->serial = mostly(SERIAL);
        block->number = mostly(round * BLOCKS + at + 1);
        block->stream = (uint32_t)mostly(1 + next() % 4);
        block->size = (uint32_t)mostly(size);
        block->committed = (uint32_t)mostly(next() % 64);
        block->sealed = next() % 4 != 0;
        block->sealed_at = mostly(1);
    }
    spool.serial = SERIAL;
    spool.oldest = (struct vmt_block *)(uintptr_t)mostly((uintptr_t)arena);
    spool.blocks = next() % 2 ? UINT64_MAX : (round + 1) * BLOCKS;
    spool.seals = next();
    spool.budget = (size_t)(next() << 20);
    spool.dropped_events = next();
}

int main(int argc, char **argv)
{
    state = strtoull(argv[1], NULL, 10);
    mailbox.reply.words[0] = (uintptr_t)word;
    mailbox.reply.words[1] = 8;
    if (argc > 2) {
        mailbox.reply.about.spool = (uintptr_t)&spool;
        mailbox.reply.about.serial = SERIAL;
        mailbox.reply.about.mode = VMT_MODE_FLIGHT | VMT_MODE_TICK;
        mailbox.reply.about.window = next();
    }
    forge_spool(0);
    puts("ready");
    fflush(stdout);
    for (uint64_t round = 1; poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 2) == 0; round++) {
        forge_spool(round);
        if (argc > 2)
            continue;
        mailbox.reply.spool = (uintptr_t)&spool;
        mailbox.reply.serial = SERIAL;
        mailbox.reply.answer = VMT_GRANTED;
        mailbox.reply.token = mailbox.letter.token;
        mailbox.reply.running_at = mailbox.reply.sampled_at = (uint32_t)next();
        mailbox.reply.threads[next() % VMT_METERED_THREADS].os_thread = next();
        mailbox.reply.threads[next() % VMT_METERED_THREADS].used_at = next() << 22;
    }
    return 0;
}
