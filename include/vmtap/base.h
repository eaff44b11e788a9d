/* What every vmtap header shares. Names that end in an underscore are private. */
#ifndef VMTAP_BASE_H
#define VMTAP_BASE_H

#include <stddef.h>
#include <stdint.h>

/* 1 in the default build, which links libvmtap. */
#if defined(VMTAP_DISABLE) || defined(VMTAP_PROBES_ONLY)
#define VMTAP_LINKED 0
#else
#define VMTAP_LINKED 1
#endif

/* A pointer as the id of a thread, frame, task or object. */
#define VMTAP_ID(pointer) ((uint64_t)(uintptr_t)(pointer))

#define VMTAP_INLINE_ static inline __attribute__((always_inline, unused))
#define VMTAP_STATIC_ static inline __attribute__((unused))
#if defined(VMTAP_PLUGIN) || (defined(VMTAP_DISABLE) && defined(VMTAP_AMALGAMATION))
/* Else unused ones would make a plug-in need the library, or plain C99 warn. */
#define VMTAP_OPAQUE_ inline __attribute__((unused))
#elif defined(__clang__) || __GNUC__ < 8
#define VMTAP_OPAQUE_ __attribute__((noinline, unused))
#else
#define VMTAP_OPAQUE_ __attribute__((noipa, unused))
#endif
#define VMTAP_LIKELY_(test) __builtin_expect(!!(test), 1)
#define VMTAP_UNLIKELY_(test) __builtin_expect(!!(test), 0)

/* C11's <stdatomic.h> is not open to C99 and C++11, so the headers use the builtins under it. */
#define VMTAP_LOAD_(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define VMTAP_STORE_(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)

/* VMTAP_PER_BINARY_ defines a variable in a header, once for each executable or library. */
#ifdef _WIN32
#define VMTAP_API_
#define VMTAP_PER_BINARY_ __attribute__((selectany))
#define VMTAP_DECLARED_PER_BINARY_ extern VMTAP_PER_BINARY_
#else
#define VMTAP_API_ __attribute__((visibility("default")))
#define VMTAP_PER_BINARY_ __attribute__((weak, used, visibility("hidden")))
#define VMTAP_DECLARED_PER_BINARY_ extern
#endif

#ifdef __cplusplus
#define VMTAP_BEGIN_C_ extern "C" {
#define VMTAP_END_C_ }
#else
#define VMTAP_BEGIN_C_
#define VMTAP_END_C_
#endif

/* A tracer cannot fault a page in, so it would read a string that nobody has touched as empty. */
VMTAP_INLINE_ void vmtap_touch_(const volatile char *text)
{
    while (text && *text)
        text++;
}

#endif
