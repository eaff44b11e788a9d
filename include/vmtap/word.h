/*
 * The word that every site of the default build compares.
 *
 * It lives in the engine's binary and is 0 while nobody listens. libvmtap writes the tick, tracers
 * write the semaphores, and the engine reads all 64 bits at once.
 */
#ifndef VMTAP_WORD_H
#define VMTAP_WORD_H

#include <vmtap/base.h>

VMTAP_BEGIN_C_

union vmtap_word_bits {
    uint64_t all;
    struct {
        uint16_t tick;
        uint16_t counter__value;
        uint16_t stack__frame;
        uint16_t stack__publish;
    } part;
};

/* One cache line, so that a tick costs the engine a single miss and disturbs nothing else. */
struct __attribute__((aligned(64))) vmtap_word {
    union vmtap_word_bits bits;
    uint64_t tick_time;
};

/* Tracers find a semaphore by its offset in the file, so it cannot live in .bss. */
#ifdef __ELF__
#define VMTAP_IN_FILE_ __attribute__((section(".probes")))
#else
#define VMTAP_IN_FILE_
#endif

#ifndef VMTAP_DISABLE
VMTAP_DECLARED_PER_BINARY_ volatile struct vmtap_word vmtap_word_;
VMTAP_PER_BINARY_ VMTAP_IN_FILE_ volatile struct vmtap_word vmtap_word_ = {{0}, 0};
#endif

VMTAP_END_C_

#endif
