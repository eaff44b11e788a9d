/* What the generated <vmtap/probes.h> needs from <sys/sdt.h>. Not for direct use. */
#ifndef VMTAP_SDT_H
#define VMTAP_SDT_H

#include <vmtap/word.h>

#if !defined(_SYS_SDT_H) && !defined(_SDT_HAS_SEMAPHORES)
#define VMTAP_INCLUDED_SDT_
#endif
#include <sys/sdt.h>

#if !defined(_SDT_SEMAPHORE) || !defined(_SDT_ASM_ADDR) || !defined(STAP_SDT_ARG_CONSTRAINT)
#error "vmtap does not know this <sys/sdt.h>: install SystemTap's, or build with -DVMTAP_DISABLE"
#endif

#define VMTAP_QUOTE_(text) #text
#define VMTAP_EXPAND_AND_QUOTE_(text) VMTAP_QUOTE_(text)
#define VMTAP_NOTE_ADDRESS_ VMTAP_EXPAND_AND_QUOTE_(_SDT_ASM_ADDR) " "

/*
 * <sys/sdt.h> decides on semaphores when it is first included. An engine that asks for them after
 * this point would lose them silently, so the decision moves to each of its probes.
 */
#ifdef VMTAP_INCLUDED_SDT_
#define VMTAP_PASTE_(left, right) left##right
#define VMTAP_CHOOSE_(left, right) VMTAP_PASTE_(left, right)
#define VMTAP_THEIRS__SDT_HAS_SEMAPHORES(symbol) VMTAP_NOTE_ADDRESS_ "0\n"
#define VMTAP_THEIRS_(symbol) VMTAP_NOTE_ADDRESS_ #symbol "\n"
#define VMTAP_THEIRS_1 VMTAP_THEIRS_
#define VMTAP_THEIR_USE__SDT_HAS_SEMAPHORES(symbol)
#define VMTAP_THEIR_USE_(symbol) __asm__ __volatile__("" : : "m"(symbol));
#define VMTAP_THEIR_USE_1 VMTAP_THEIR_USE_
#undef _SDT_SEMAPHORE
#undef _SDT_NOTE_SEMAPHORE_USE
#define _SDT_SEMAPHORE(provider, name)                                                             \
    VMTAP_CHOOSE_(VMTAP_THEIRS_, _SDT_HAS_SEMAPHORES)(provider##_##name##_semaphore)
#define _SDT_NOTE_SEMAPHORE_USE(provider, name)                                                    \
    VMTAP_CHOOSE_(VMTAP_THEIR_USE_, _SDT_HAS_SEMAPHORES)(provider##_##name##_semaphore)
#endif

/*
 * What each site adds to its note, for linkers other than bfd. It needs the section flag R.
 *
 * A reference keeps the site and .stapsdt.base through --gc-sections. Without it gold fails, and
 * lld leaves a note that points at nothing, which libbpf refuses.
 *
 * The semaphores start a page. lld would let them share a page of the file with the RELRO segment,
 * and the kernel would raise the copy in that segment, which nobody reads.
 */
#if defined(__aarch64__) || defined(__powerpc64__)
#define VMTAP_PAGE_ "65536"
#else
#define VMTAP_PAGE_ "4096"
#endif
#ifndef __clang__
#define VMTAP_IF_RETAIN_ ".if .gasversion. >= 23600\n"
#elif __has_attribute(retain)
#define VMTAP_IF_RETAIN_ ".if 1\n"
#else
#define VMTAP_IF_RETAIN_ ".if 0\n"
#endif
#define VMTAP_KEEP_SITE_                                                                           \
    VMTAP_IF_RETAIN_                                                                               \
    ".pushsection .vmtap.sites,\"aR?\",\"progbits\"\n"                                             \
    ".balign 4\n.4byte 990b - ., _.stapsdt.base - .\n.popsection\n"                                \
    ".ifndef .Lvmtap_page\n"                                                                       \
    ".pushsection .probes,\"awGR\",\"progbits\",vmtap_page_,comdat\n"                              \
    ".balign " VMTAP_PAGE_ "\n.Lvmtap_page: .2byte 0\n.popsection\n.endif\n.endif\n"

/* Compilers load a volatile before they test it; the assembly saves that instruction. */
VMTAP_INLINE_ int vmtap_is_up_(const volatile unsigned short *semaphore)
{
#if defined(__x86_64__) && defined(__GCC_ASM_FLAG_OUTPUTS__)
    int up;
    __asm__ __volatile__("{cmpw $0, %1|cmp %1, 0}" : "=@ccne"(up) : "m"(*semaphore));
    return up;
#else
    return *semaphore != 0;
#endif
}

/* Volatile, or a loop with no calls would test it once and miss a later attach. */
#define VMTAP_SEMAPHORE_(name)                                                                     \
    VMTAP_BEGIN_C_                                                                                 \
    extern volatile unsigned short name;                                                           \
    VMTAP_PER_BINARY_ VMTAP_IN_FILE_ volatile unsigned short name = 0;                             \
    VMTAP_END_C_

#endif
