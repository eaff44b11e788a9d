/*
 * Counters: named 64-bit values that are sampled into recordings and shown to tracers.
 *
 * Any OS thread may add to or reset a counter. Every call accepts NULL, which is what
 * vmtap_counter_new() returns without memory and in the builds that link no library.
 */
#ifndef VMTAP_COUNTER_H
#define VMTAP_COUNTER_H

#include <vmtap/context.h>
#include <vmtap/probes.h>

VMTAP_BEGIN_C_

struct vmtap_counter {
    int64_t cell_;
    struct vmtap_context *context_;
    const char *name_;
};

#if VMTAP_LINKED

/* Starts at 0. The name is copied. A counter that is left is freed with its context. */
VMTAP_API_ struct vmtap_counter *vmtap_counter_new(struct vmtap_context *context, const char *name);
VMTAP_API_ void vmtap_counter_free(struct vmtap_counter *counter);

#else

VMTAP_INLINE_ struct vmtap_counter *vmtap_counter_new(struct vmtap_context *context,
                                                      const char *name)
{
    (void)context, (void)name;
    return NULL;
}

VMTAP_INLINE_ void vmtap_counter_free(struct vmtap_counter *counter)
{
    (void)counter;
}

#endif

VMTAP_INLINE_ void vmtap_counter_add(struct vmtap_counter *counter, int64_t amount)
{
    if (VMTAP_LINKED && counter)
        __atomic_fetch_add(&counter->cell_, amount, __ATOMIC_RELAXED);
}

VMTAP_INLINE_ void vmtap_counter_reset(struct vmtap_counter *counter, int64_t value)
{
    (void)counter, (void)value;
#if VMTAP_LINKED
    if (counter) {
        VMTAP_COUNTER_VALUE(VMTAP_ID(counter->context_), 0, (char *)(uintptr_t)counter->name_,
                            value);
        VMTAP_STORE_(counter->cell_, value);
    }
#endif
}

VMTAP_INLINE_ int64_t vmtap_counter_value(const struct vmtap_counter *counter)
{
    return counter ? VMTAP_LOAD_(counter->cell_) : 0;
}

/* The cell, for generated code to add to atomically. Never NULL. */
VMTAP_STATIC_ int64_t *vmtap_counter_cell(struct vmtap_counter *counter)
{
    static int64_t unread;
    return counter ? &counter->cell_ : &unread;
}

VMTAP_END_C_

#endif
