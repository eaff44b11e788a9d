/*
 * vmtap: what a language engine calls to report what it does. See vmtap(3).
 *
 *   -DVMTAP_DISABLE       every call vanishes
 *   -DVMTAP_PROBES_ONLY   every call is a probe; there is nothing to link
 *   neither               probes, recorder and sampler; link libvmtap
 *
 * The calls of one context come from the OS thread that runs it; only background GC phases may come
 * from another. Make a call that changes the stack while the old stack can still be walked.
 */
#ifndef VMTAP_H
#define VMTAP_H

#include <vmtap/context.h>
#include <vmtap/control.h>
#include <vmtap/counter.h>
#include <vmtap/label.h>
#include <vmtap/names.h>
#include <vmtap/probes.h>
#include <vmtap/trace.h>

VMTAP_BEGIN_C_

/* The macros that `dtrace -h` writes take a plain char *. */
#define VMTAP_TEXT_(text) ((char *)(uintptr_t)(text))

#if VMTAP_LINKED

#define VMTAP_WORD_() VMTAP_LOAD_(vmtap_word_.bits.all)
#define VMTAP_ALWAYS_(context, event, thread, first, second, name)                                 \
    vmtap_on_event_(context, VMTAP_ON_##event##_, thread, first, second, name)
#define VMTAP_LISTENING_(context) VMTAP_UNLIKELY_(vmtap_any_(VMTAP_WORD_(), &(context)->wants_))
#define VMTAP_RECORDS_OBJECTS_(context) VMTAP_UNLIKELY_((context)->sampled_)

/*
 * Reads both sides afresh, as another thread writes them. The assembly compares straight from
 * memory, which compilers do not do for an atomic load.
 */
VMTAP_INLINE_ int vmtap_differs_(uint64_t word, const uint64_t *seen)
{
#if defined(__x86_64__) && defined(__GCC_ASM_FLAG_OUTPUTS__)
    int differs;
    __asm__ __volatile__("{cmpq %2, %1|cmp %1, %2}" : "=@ccne"(differs) : "r"(word), "m"(*seen));
    return differs;
#else
    return word != VMTAP_LOAD_(*seen);
#endif
}

/* The same for a comparison with 0. */
VMTAP_INLINE_ int vmtap_is_set_(const volatile uint64_t *bits)
{
#if defined(__x86_64__) && defined(__GCC_ASM_FLAG_OUTPUTS__)
    int set;
    __asm__ __volatile__("{cmpq $0, %1|cmp %1, 0}" : "=@ccne"(set) : "m"(*bits));
    return set;
#else
    return VMTAP_LOAD_(*bits) != 0;
#endif
}

/* The same for `bits | *more`, and whether that is not 0. */
VMTAP_INLINE_ int vmtap_any_(uint64_t bits, const volatile uint64_t *more)
{
#if defined(__x86_64__) && defined(__GCC_ASM_FLAG_OUTPUTS__)
    int any;
    __asm__ __volatile__("{orq %2, %1|or %1, %2}" : "=@ccne"(any), "+r"(bits) : "m"(*more));
    return any;
#else
    return (bits | VMTAP_LOAD_(*more)) != 0;
#endif
}

VMTAP_INLINE_ uint64_t vmtap_with_(uint64_t bits, const volatile uint64_t *more)
{
#ifdef __x86_64__
    __asm__ __volatile__("{orq %1, %0|or %0, %1}" : "+r"(bits) : "m"(*more) : "cc");
    return bits;
#else
    return bits | VMTAP_LOAD_(*more);
#endif
}

VMTAP_STATIC_ uint64_t vmtap_enabled_(void)
{
    union vmtap_word_bits bits = {0};
    bits.part.counter__value = !!VMTAP_COUNTER_VALUE_ENABLED();
    bits.part.stack__frame = !!VMTAP_STACK_FRAME_ENABLED();
    bits.part.stack__publish = !!VMTAP_STACK_PUBLISH_ENABLED();
    return bits.all;
}

/* Keeps a probe out of tail position, which old `dtrace -G` mishandles. */
#define VMTAP_NOT_LAST_() __asm__ __volatile__("")

VMTAP_STATIC_ void vmtap_fire_frame_(uint64_t context, uint64_t thread, uint64_t frame,
                                     uint64_t parent, const char *label)
{
    VMTAP_STACK_FRAME(context, thread, frame, parent, VMTAP_TEXT_(label));
    VMTAP_NOT_LAST_();
}

VMTAP_STATIC_ void vmtap_fire_publish_(uint64_t context, uint64_t thread, uint64_t address)
{
    VMTAP_STACK_PUBLISH(context, thread, address);
    VMTAP_NOT_LAST_();
}

VMTAP_STATIC_ void vmtap_fire_counter_(uint64_t context, uint64_t thread, const char *name,
                                       int64_t value)
{
    VMTAP_COUNTER_VALUE(context, thread, VMTAP_TEXT_(name), value);
    VMTAP_NOT_LAST_();
}

/*
 * Tells the library when this binary is unloaded. A library's atexit() handlers run then, but
 * ThreadSanitizer's atexit() forgets the library, so there the call beneath it is made.
 */
#ifdef __has_feature
#if __has_feature(thread_sanitizer)
#define VMTAP_THREAD_SANITIZER_
#endif
#endif
#if (defined(__SANITIZE_THREAD__) || defined(VMTAP_THREAD_SANITIZER_)) && defined(__GLIBC__)
extern int vmtap_cxa_atexit_(void (*)(void), void *, void *) __asm__("__cxa_atexit");
extern void *vmtap_dso_handle_ __asm__("__dso_handle") __attribute__((visibility("hidden")));
#define VMTAP_AT_UNLOAD_(handler) vmtap_cxa_atexit_(handler, NULL, &vmtap_dso_handle_)
#else
#define VMTAP_AT_UNLOAD_(handler) atexit(handler)
#endif

VMTAP_STATIC_ void vmtap_unload_(void)
{
    vmtap_on_unload_(&vmtap_word_);
}

/* VMTAP_STATIC_TLS spares a shared library a call, and takes of the room that dlopen() has. */
#if defined(VMTAP_STATIC_TLS) && defined(__PIC__) && !defined(__PIE__)
#define VMTAP_TLS_ __thread __attribute__((tls_model("initial-exec")))
#else
#define VMTAP_TLS_ __thread
#endif

/* Until an execution of this binary's has begun on an OS thread, one that is always busy. */
VMTAP_DECLARED_PER_BINARY_ struct vmtap_os_thread_ vmtap_no_os_thread_;
VMTAP_PER_BINARY_ struct vmtap_os_thread_ vmtap_no_os_thread_ = {1, 0};
VMTAP_DECLARED_PER_BINARY_ VMTAP_TLS_ struct vmtap_os_thread_ *vmtap_os_thread_here_;
VMTAP_PER_BINARY_ VMTAP_TLS_ struct vmtap_os_thread_ *vmtap_os_thread_here_ = &vmtap_no_os_thread_;

/* Not 0 if a tracer is attached that the word does not show. */
#ifdef VMTAP_SDT_H
#define VMTAP_TRACED_ELSEWHERE_() 0
#else
#define VMTAP_TRACED_ELSEWHERE_() vmtap_enabled_()
#endif

/* After a change of `entered`: a recording that began just now may not have seen it. */
VMTAP_INLINE_ int vmtap_overtaken_(void)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return VMTAP_UNLIKELY_(vmtap_is_set_(&vmtap_word_.bits.all));
}

/*
 * A profiler that starts later must know which context runs. So while nobody listens, an OS
 * thread's outermost execution leaves a note for it. These two call nothing, and return 0 with the
 * note as it was if the library is needed.
 */
VMTAP_INLINE_ int vmtap_begin_inline_(struct vmtap_context *context, uint64_t thread)
{
    struct vmtap_os_thread_ *self = vmtap_os_thread_here_;
    uint64_t busy = VMTAP_WORD_() | self->entered | VMTAP_TRACED_ELSEWHERE_();
    if (VMTAP_UNLIKELY_(vmtap_any_(busy, &context->quiet)))
        return 0;
    context->entered_++;
    VMTAP_STORE_(self->thread, thread);
    /* Keeps the thread and the state's making before the note, for whoever adopts it. */
    __atomic_store_n(&self->entered, (uintptr_t)context->state_, __ATOMIC_RELEASE);
    if (!vmtap_overtaken_())
        return 1;
    VMTAP_STORE_(self->entered, 0);
    return 0;
}

VMTAP_INLINE_ int vmtap_end_inline_(struct vmtap_context *context)
{
    struct vmtap_os_thread_ *self = vmtap_os_thread_here_;
    if (VMTAP_UNLIKELY_(vmtap_any_(self->entered ^ (uintptr_t)context->state_, &context->quiet)))
        return 0;
    VMTAP_STORE_(self->entered, 0);
    if (vmtap_overtaken_()) {
        VMTAP_STORE_(self->entered, (uintptr_t)context->state_);
        return 0;
    }
    context->entered_--;
    return 1;
}

/* Not VMTAP_OPAQUE_: gcc -O0 would emit those unused, and a file would then need the library. */
VMTAP_STATIC_ __attribute__((cold)) void vmtap_begin_slowly_(struct vmtap_context *context,
                                                             uint64_t thread, const char *name)
{
    VMTAP_ALWAYS_(context, EXECUTE_BEGIN, thread, 0, 0, name);
    if (vmtap_os_thread_here_ == &vmtap_no_os_thread_)
        vmtap_os_thread_here_ = vmtap_own_os_thread_();
}

#else

#define VMTAP_ALWAYS_(context, event, thread, first, second, name)                                 \
    ((void)(context), (void)(thread), (void)(first), (void)(second), (void)(name))
#define VMTAP_LISTENING_(context) ((void)(context), 0)
#define VMTAP_RECORDS_OBJECTS_(context) ((void)(context), 0)

#endif

#define VMTAP_REPORT_(context, event, thread, first, second, name)                                 \
    do {                                                                                           \
        if (VMTAP_LISTENING_(context))                                                             \
            VMTAP_ALWAYS_(context, event, thread, first, second, name);                            \
    } while (0)

/* Contexts and executions */

/* A flag of vmtap_context_new(): vmtap_context_forbid() from the first instant. */
#define VMTAP_FORBIDDEN 1U

/* `name` and `engine` must outlive the context. `engine` may be NULL. It cannot fail. */
VMTAP_STATIC_ void vmtap_context_new(struct vmtap_context *context, uint64_t thread,
                                     const char *name, const struct vmtap_engine *engine,
                                     unsigned flags)
{
    memset(context, 0, sizeof *context);
    context->name_ = name;
    context->chain.thread = thread;
    VMTAP_CONTEXT_NEW(VMTAP_ID(context), thread, VMTAP_TEXT_(name));
#if VMTAP_LINKED
    {
        static const struct vmtap_binary_ binary = {
            sizeof(struct vmtap_binary_), &vmtap_word_,       vmtap_enabled_, vmtap_fire_frame_,
            vmtap_fire_publish_,          vmtap_fire_counter_};
        if (vmtap_on_context_new_(context, thread, engine, &binary, !!(flags & VMTAP_FORBIDDEN)))
            (void)VMTAP_AT_UNLOAD_(vmtap_unload_);
    }
#else
    (void)engine, (void)flags;
#endif
}

/*
 * Call it before the heap is torn down. While the context's memory lasts, the calls that a teardown
 * makes then do nothing: allocations, frees, those of the collector, vmtap_thread_free(),
 * vmtap_code_unload(), and the scheduling and cancelling of tasks. Make no other.
 */
VMTAP_STATIC_ void vmtap_context_free(struct vmtap_context *context, uint64_t thread)
{
    VMTAP_CONTEXT_FREE(VMTAP_ID(context), thread, VMTAP_TEXT_(context->name_));
#if VMTAP_LINKED
    vmtap_on_context_free_(context);
#endif
    context->closed_ = 1;
}

VMTAP_INLINE_ int vmtap_context_is_freed(const struct vmtap_context *context)
{
    return VMTAP_UNLIKELY_(context->closed_);
}

/*
 * The host enters and leaves the engine, both on one OS thread. Only time inside an execution is
 * profiled. One inside another calls the library even while nobody listens.
 */
VMTAP_INLINE_ void vmtap_execute_begin(struct vmtap_context *context, uint64_t thread,
                                       const char *name)
{
    VMTAP_EXECUTE_BEGIN(VMTAP_ID(context), thread, VMTAP_TEXT_(name));
#if VMTAP_LINKED
    if (VMTAP_UNLIKELY_(!vmtap_begin_inline_(context, thread)))
        vmtap_begin_slowly_(context, thread, name);
#endif
}

VMTAP_INLINE_ void vmtap_execute_end(struct vmtap_context *context, uint64_t thread,
                                     const char *name)
{
    VMTAP_EXECUTE_END(VMTAP_ID(context), thread, VMTAP_TEXT_(name));
#if VMTAP_LINKED
    if (VMTAP_UNLIKELY_(!vmtap_end_inline_(context)))
        VMTAP_ALWAYS_(context, EXECUTE_END, thread, 0, 0, name);
#endif
}

/* Calls */

/* Whether calls and returns need more than their probes. */
VMTAP_INLINE_ int vmtap_pending_(const struct vmtap_context *context)
{
    (void)context;
#if VMTAP_LINKED
    return vmtap_differs_(VMTAP_WORD_(), &context->quiet);
#else
    return 0;
#endif
}

#if VMTAP_LINKED

/* These two return 0 if the library is needed. */
VMTAP_INLINE_ int vmtap_enter_inline_(uint64_t word, struct vmtap_context *context, uint64_t thread,
                                      uint64_t frame, uint64_t parent, const char *label,
                                      uint64_t native)
{
    struct vmtap_stack *stack = context->stack;
    if (VMTAP_LIKELY_(!vmtap_differs_(word ^ VMTAP_TRACING_, &context->pushing)))
        return vmtap_trace_call_(stack, thread, frame, parent, label, native);
    if (VMTAP_UNLIKELY_(vmtap_differs_(word, &context->pushing)) ||
        !vmtap_stack_is_top_(stack, thread, parent, 1))
        return 0;
    vmtap_stack_push_(stack, (uint32_t)stack->depth, label, frame, native);
    return 1;
}

VMTAP_INLINE_ int vmtap_leave_inline_(uint64_t word, struct vmtap_context *context, uint64_t thread,
                                      uint64_t frame, uint64_t parent)
{
    struct vmtap_stack *stack = context->stack;
    (void)parent;
    if (VMTAP_LIKELY_(!vmtap_differs_(word ^ VMTAP_TRACING_, &context->pushing)))
        return vmtap_trace_return_(stack, thread, frame);
    if (VMTAP_UNLIKELY_(vmtap_differs_(word, &context->pushing)) ||
        !vmtap_stack_is_top_(stack, thread, frame, 0))
        return 0;
    VMTAP_STORE_(stack->depth, stack->depth - 1);
    return 1;
}

VMTAP_INLINE_ const uint64_t *vmtap_quiet_of_(const struct vmtap_context *context)
{
    return &context->quiet;
}

/* What follows loads its arguments afresh, so that no register is kept for them. */
#define VMTAP_AFRESH_() __asm__ __volatile__("" : : : "memory")

#ifdef __clang__

/* Inline, clang would save their registers on the detached path too. */
VMTAP_STATIC_ __attribute__((noinline)) void
vmtap_enter_inline_apart_(struct vmtap_context *context, uint64_t thread, uint64_t frame,
                          uint64_t parent, const char *label, uint64_t native)
{
    if (!vmtap_enter_inline_(VMTAP_WORD_(), context, thread, frame, parent, label, native))
        vmtap_on_entry_(context, thread, frame, parent, label, native);
}

VMTAP_STATIC_ __attribute__((noinline)) void
vmtap_leave_inline_apart_(struct vmtap_context *context, uint64_t thread, uint64_t frame,
                          uint64_t parent)
{
    if (!vmtap_leave_inline_(VMTAP_WORD_(), context, thread, frame, parent))
        vmtap_on_return_(context, thread, frame, parent);
}

#define VMTAP_CHANGE_STACK_(context, inline_, library, ...)                                        \
    do {                                                                                           \
        if (VMTAP_UNLIKELY_(vmtap_pending_(context))) {                                            \
            VMTAP_AFRESH_();                                                                       \
            inline_##apart_(context, __VA_ARGS__);                                                 \
        }                                                                                          \
    } while (0)

#else

#define VMTAP_CHANGE_STACK_(context, inline_, library, ...)                                        \
    do {                                                                                           \
        uint64_t vmtap_seen_ = VMTAP_WORD_();                                                      \
        if (VMTAP_UNLIKELY_(vmtap_differs_(vmtap_seen_, vmtap_quiet_of_(context)))) {              \
            VMTAP_AFRESH_();                                                                       \
            if (VMTAP_UNLIKELY_(!inline_(vmtap_seen_, context, __VA_ARGS__))) {                    \
                VMTAP_AFRESH_();                                                                   \
                library(context, __VA_ARGS__);                                                     \
            }                                                                                      \
        }                                                                                          \
    } while (0)

#endif

#else

VMTAP_INLINE_ void vmtap_enter_inline_(uint64_t thread, uint64_t frame, uint64_t parent,
                                       const char *label, uint64_t native)
{
    (void)thread, (void)frame, (void)parent, (void)label, (void)native;
}

VMTAP_INLINE_ void vmtap_leave_inline_(uint64_t thread, uint64_t frame, uint64_t parent)
{
    (void)thread, (void)frame, (void)parent;
}

/* It checks the arguments' types, and evaluates none. */
#define VMTAP_CHANGE_STACK_(context, inline_, library, ...)                                        \
    (vmtap_pending_(context) ? inline_(__VA_ARGS__) : (void)0)

#endif

/*
 * An entry saves the native stack pointer, by which native frames are placed around it. A helper
 * that returns while the script's frame lives on passes VMTAP_CALLER_STACK() to the `_at` calls.
 */
#define VMTAP_OWN_STACK() vmtap_native_()
#if VMTAP_LINKED
#define VMTAP_CALLER_STACK() VMTAP_ID(__builtin_dwarf_cfa())
#else
#define VMTAP_CALLER_STACK() 0
#endif

/*
 * vmtap_function_entry_at() and vmtap_function_return() for an engine's hottest sites. They
 * evaluate their arguments again when someone listens, so a detached site need not load what is in
 * memory.
 */
#define VMTAP_ENTRY(context, thread, frame, parent, label, native)                                 \
    do {                                                                                           \
        VMTAP_FUNCTION_ENTRY(VMTAP_ID(context), thread, frame, parent, VMTAP_TEXT_(label));        \
        VMTAP_CHANGE_STACK_(context, vmtap_enter_inline_, vmtap_on_entry_, thread, frame, parent,  \
                            label, native);                                                        \
    } while (0)

#define VMTAP_RETURN(context, thread, frame, parent)                                               \
    do {                                                                                           \
        VMTAP_FUNCTION_RETURN(VMTAP_ID(context), thread, frame, parent);                           \
        VMTAP_CHANGE_STACK_(context, vmtap_leave_inline_, vmtap_on_return_, thread, frame,         \
                            parent);                                                               \
    } while (0)

/* For an engine whose labels cost a look-up: while this is 0, the entry can be skipped. */
VMTAP_INLINE_ int vmtap_entry_wanted(const struct vmtap_context *context)
{
    return VMTAP_UNLIKELY_(vmtap_pending_(context)) || VMTAP_FUNCTION_ENTRY_ENABLED();
}

/* `frame` is not 0; `parent` is 0 for a thread's outermost. `label` is from vmtap_label_new(). */
VMTAP_INLINE_ void vmtap_function_entry(struct vmtap_context *context, uint64_t thread,
                                        uint64_t frame, uint64_t parent, const char *label)
{
    VMTAP_ENTRY(context, thread, frame, parent, label, VMTAP_OWN_STACK());
}

VMTAP_INLINE_ void vmtap_function_entry_at(struct vmtap_context *context, uint64_t thread,
                                           uint64_t frame, uint64_t parent, const char *label,
                                           uint64_t native)
{
    VMTAP_ENTRY(context, thread, frame, parent, label, native);
}

VMTAP_INLINE_ void vmtap_function_return(struct vmtap_context *context, uint64_t thread,
                                         uint64_t frame, uint64_t parent)
{
    VMTAP_RETURN(context, thread, frame, parent);
}

/* An exception removes every frame above `frame`; 0 removes them all. */
VMTAP_INLINE_ void vmtap_function_unwind(struct vmtap_context *context, uint64_t thread,
                                         uint64_t frame)
{
    VMTAP_FUNCTION_UNWIND(VMTAP_ID(context), thread, frame);
    VMTAP_REPORT_(context, UNWIND, thread, frame, 0, NULL);
}

/* Answers a pending tick and changes nothing: for a long loop, or generated code. */
VMTAP_INLINE_ void vmtap_poll(struct vmtap_context *context, uint64_t thread)
{
    (void)context, (void)thread;
#if VMTAP_LINKED
    {
        uint64_t word = VMTAP_WORD_();
        if (VMTAP_UNLIKELY_(vmtap_differs_(word, &context->quiet)) &&
            vmtap_differs_(word, &context->pushing))
            VMTAP_ALWAYS_(context, POLL, thread, 0, 0, NULL);
    }
#endif
}

/*
 * A frame of the host's own, above whatever runs now. It shows in recordings and on the published
 * stack, and fires no probe. An unwind or a yield of the frame beneath removes it, as does the end
 * of the execution that it was pushed in; its pop then does nothing.
 */
VMTAP_INLINE_ void vmtap_host_push(struct vmtap_context *context, const char *label)
{
    VMTAP_ALWAYS_(context, HOST_PUSH, 0, 0, 0, label);
}

VMTAP_INLINE_ void vmtap_host_pop(struct vmtap_context *context, const char *label)
{
    VMTAP_ALWAYS_(context, HOST_POP, 0, 0, 0, label);
}

/* Threads */

VMTAP_INLINE_ void vmtap_thread_switch_at(struct vmtap_context *context, uint64_t thread,
                                          uint64_t previous, enum vmtap_switch reason,
                                          uint64_t native)
{
    VMTAP_THREAD_SWITCH(VMTAP_ID(context), thread, previous, (uint64_t)reason);
    VMTAP_REPORT_(context, SWITCH, thread, previous, (uint64_t)reason,
                  (const char *)(uintptr_t)native);
}

/* For an engine whose reasons cost something: while this is 0, a switch can be skipped. */
VMTAP_INLINE_ int vmtap_switch_wanted(const struct vmtap_context *context)
{
#if VMTAP_LINKED && defined(VMTAP_SDT_H)
    return VMTAP_UNLIKELY_(vmtap_any_(
        vmtap_with_(VMTAP_SEMAPHORE_thread__switch, &vmtap_word_.bits.all), &context->wants_));
#else
    return VMTAP_LISTENING_(context) || VMTAP_THREAD_SWITCH_ENABLED();
#endif
}

/* `thread` is about to run. A walker must be able to list it, and still see `previous` running. */
VMTAP_INLINE_ void vmtap_thread_switch(struct vmtap_context *context, uint64_t thread,
                                       uint64_t previous, enum vmtap_switch reason)
{
    vmtap_thread_switch_at(context, thread, previous, reason, 0);
}

/* The next four make that call, and keep the context's `chain`. */

VMTAP_INLINE_ void vmtap_thread_resume_at(struct vmtap_context *context, uint64_t thread,
                                          struct vmtap_link *link, uint64_t native)
{
    vmtap_thread_switch_at(context, thread, context->chain.thread, VMTAP_RESUMED, native);
    link->below = context->chain;
    link->native = native;
    context->chain.thread = thread;
    context->chain.link = link;
}

/* The running thread resumes `thread`, which is not in the chain. */
VMTAP_INLINE_ void vmtap_thread_resume(struct vmtap_context *context, uint64_t thread,
                                       struct vmtap_link *link)
{
    vmtap_thread_resume_at(context, thread, link, 0);
}

/* The running thread gives way to its resumer. `reason` is VMTAP_YIELDED or VMTAP_ENDED. */
VMTAP_INLINE_ void vmtap_thread_yield(struct vmtap_context *context, enum vmtap_switch reason)
{
    vmtap_thread_switch(context, context->chain.link->below.thread, context->chain.thread, reason);
    context->chain = context->chain.link->below;
}

/* The chain becomes `to`. The threads that the two do not share yield, or are resumed. */
VMTAP_STATIC_ void vmtap_thread_transfer(struct vmtap_context *context, struct vmtap_chain to)
{
    size_t links = vmtap_chain_links_(context->chain);
    size_t wanted = vmtap_chain_links_(to);
    struct vmtap_chain shared;
    for (; links > wanted && context->chain.link; links--)
        vmtap_thread_yield(context, VMTAP_YIELDED);
    shared = vmtap_chain_without_(to, wanted - links);
    for (; context->chain.link && shared.link && context->chain.link != shared.link; links--) {
        vmtap_thread_yield(context, VMTAP_YIELDED);
        shared = shared.link->below;
    }
    if (context->chain.thread != shared.thread) {
        vmtap_thread_switch(context, shared.thread, context->chain.thread, VMTAP_REPLACED);
        context->chain = shared;
    }
    /* Links lead down, so each step up costs a pass. That is paid only while someone listens. */
    while (links < wanted && vmtap_switch_wanted(context)) {
        shared = vmtap_chain_without_(to, wanted - ++links);
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it has `links` links */
        vmtap_thread_resume_at(context, shared.thread, shared.link, shared.link->native);
    }
    context->chain = to;
}

/* An engine without a walker lists the frames of a resumed thread, outermost first, while this
 * is 1. */
VMTAP_INLINE_ int vmtap_frames_wanted(const struct vmtap_context *context)
{
    return !!VMTAP_LISTENING_(context);
}

VMTAP_INLINE_ void vmtap_thread_frame(struct vmtap_context *context, uint64_t thread,
                                      uint64_t frame, uint64_t parent, const char *label)
{
    VMTAP_REPORT_(context, FRAME, thread, frame, parent, label);
}

VMTAP_INLINE_ void vmtap_thread_free(struct vmtap_context *context, uint64_t thread)
{
    if (vmtap_context_is_freed(context))
        return;
    VMTAP_THREAD_FREE(VMTAP_ID(context), thread);
    VMTAP_REPORT_(context, THREAD_FREE, thread, 0, 0, NULL);
}

/* Compiles and generated code */

VMTAP_INLINE_ void vmtap_compile_begin(struct vmtap_context *context, uint64_t thread,
                                       const char *source)
{
    VMTAP_COMPILE_BEGIN(VMTAP_ID(context), thread, VMTAP_TEXT_(source));
    VMTAP_REPORT_(context, COMPILE_BEGIN, thread, 0, 0, source);
}

/* `status` is 0 for success. */
VMTAP_INLINE_ void vmtap_compile_end(struct vmtap_context *context, uint64_t thread,
                                     const char *source, int64_t status)
{
    VMTAP_COMPILE_END(VMTAP_ID(context), thread, VMTAP_TEXT_(source), status);
    VMTAP_REPORT_(context, COMPILE_END, thread, (uint64_t)status, 0, source);
}

/* These two call the library even while detached: a later recording must name older code. */
VMTAP_INLINE_ void vmtap_code_load(struct vmtap_context *context, uint64_t thread, uint64_t address,
                                   uint64_t bytes, const char *label)
{
    VMTAP_CODE_LOAD(VMTAP_ID(context), thread, address, bytes, VMTAP_TEXT_(label));
    VMTAP_ALWAYS_(context, CODE_LOAD, thread, address, bytes, label);
}

VMTAP_INLINE_ void vmtap_code_unload(struct vmtap_context *context, uint64_t thread,
                                     uint64_t address, uint64_t bytes, const char *label)
{
    if (vmtap_context_is_freed(context))
        return;
    VMTAP_CODE_UNLOAD(VMTAP_ID(context), thread, address, bytes, VMTAP_TEXT_(label));
    VMTAP_ALWAYS_(context, CODE_UNLOAD, thread, address, bytes, label);
}

/* Garbage collection. Zone 0 is the whole heap. */

VMTAP_INLINE_ void vmtap_gc_begin(struct vmtap_context *context, uint64_t thread, uint64_t zone,
                                  const char *reason, uint64_t heap_bytes)
{
    if (vmtap_context_is_freed(context))
        return;
    VMTAP_GC_BEGIN(VMTAP_ID(context), thread, zone, VMTAP_TEXT_(reason), heap_bytes);
#if VMTAP_LINKED && !defined(VMTAP_SDT_H)
    /* This back end has no semaphores in the word, so the library learns of a tracer here. */
    if (vmtap_enabled_())
        VMTAP_ALWAYS_(context, POLL, thread, 1, 0, NULL);
#endif
    VMTAP_REPORT_(context, GC_BEGIN, thread, zone, heap_bytes, reason);
}

VMTAP_INLINE_ void vmtap_gc_end(struct vmtap_context *context, uint64_t thread, uint64_t zone,
                                const char *reason, uint64_t heap_bytes)
{
    if (vmtap_context_is_freed(context))
        return;
    VMTAP_GC_END(VMTAP_ID(context), thread, zone, VMTAP_TEXT_(reason), heap_bytes);
    VMTAP_REPORT_(context, GC_END, thread, zone, heap_bytes, reason);
}

/* A foreground phase lies inside one pause. A background one has thread 0, on any OS thread. */
VMTAP_INLINE_ void vmtap_gc_phase_begin(struct vmtap_context *context, uint64_t thread,
                                        uint64_t zone, const char *phase, int background)
{
    if (vmtap_context_is_freed(context))
        return;
    VMTAP_GC_PHASE_BEGIN(VMTAP_ID(context), thread, zone, VMTAP_TEXT_(phase), background != 0);
    VMTAP_REPORT_(context, PHASE_BEGIN, thread, zone, background != 0, phase);
}

VMTAP_INLINE_ void vmtap_gc_phase_end(struct vmtap_context *context, uint64_t thread, uint64_t zone,
                                      const char *phase, int background)
{
    if (vmtap_context_is_freed(context))
        return;
    VMTAP_GC_PHASE_END(VMTAP_ID(context), thread, zone, VMTAP_TEXT_(phase), background != 0);
    VMTAP_REPORT_(context, PHASE_END, thread, zone, background != 0, phase);
}

/* Objects. A resize is a free, then an alloc. */

/* With a semaphore at hand, the two tests take one branch. */
#if VMTAP_LINKED && defined(VMTAP_SDT_H)
#define VMTAP_OBJECTS_WANTED_(context, name, enabled)                                              \
    VMTAP_UNLIKELY_((uintptr_t)(context)->sampled_ | VMTAP_SEMAPHORE_##name)
#else
#define VMTAP_OBJECTS_WANTED_(context, name, enabled) (VMTAP_RECORDS_OBJECTS_(context) || (enabled))
#endif

/* For an engine whose sizes or kinds cost something: when one is 0, its call can be skipped. */
VMTAP_INLINE_ int vmtap_alloc_wanted(const struct vmtap_context *context)
{
    return !!VMTAP_OBJECTS_WANTED_(context, object__alloc, VMTAP_OBJECT_ALLOC_ENABLED());
}

VMTAP_INLINE_ int vmtap_free_wanted(const struct vmtap_context *context)
{
    return !!VMTAP_OBJECTS_WANTED_(context, object__free, VMTAP_OBJECT_FREE_ENABLED());
}

VMTAP_INLINE_ int vmtap_objects_wanted(const struct vmtap_context *context)
{
    return vmtap_alloc_wanted(context) || vmtap_free_wanted(context);
}

VMTAP_INLINE_ void vmtap_object_alloc(struct vmtap_context *context, uint64_t thread,
                                      uint64_t address, uint64_t bytes, const char *kind)
{
    if (vmtap_context_is_freed(context))
        return;
    VMTAP_OBJECT_ALLOC(VMTAP_ID(context), thread, address, bytes, VMTAP_TEXT_(kind));
    if (VMTAP_RECORDS_OBJECTS_(context) && (context->allocation_budget_ -= (int64_t)bytes) <= 0)
        VMTAP_ALWAYS_(context, ALLOC, thread, address, bytes, kind);
}

VMTAP_INLINE_ void vmtap_object_free(struct vmtap_context *context, uint64_t thread,
                                     uint64_t address, uint64_t bytes, const char *kind)
{
    if (vmtap_context_is_freed(context))
        return;
    VMTAP_OBJECT_FREE(VMTAP_ID(context), thread, address, bytes, VMTAP_TEXT_(kind));
    if (VMTAP_RECORDS_OBJECTS_(context) && context->sampled_[VMTAP_SAMPLED_SLOT_(address)])
        VMTAP_ALWAYS_(context, FREE, thread, address, bytes, kind);
}

VMTAP_INLINE_ void vmtap_object_move(struct vmtap_context *context, uint64_t thread,
                                     uint64_t old_address, uint64_t new_address)
{
    VMTAP_OBJECT_MOVE(VMTAP_ID(context), thread, old_address, new_address);
    if (VMTAP_RECORDS_OBJECTS_(context) && context->sampled_[VMTAP_SAMPLED_SLOT_(old_address)])
        VMTAP_ALWAYS_(context, MOVE, thread, old_address, new_address, NULL);
}

/* Tasks and marks. A task's id is unique in the process until it ends or is cancelled. */

VMTAP_INLINE_ void vmtap_task_schedule(struct vmtap_context *context, uint64_t thread,
                                       uint64_t task, const char *name)
{
    if (vmtap_context_is_freed(context))
        return;
    VMTAP_TASK_SCHEDULE(VMTAP_ID(context), thread, task, VMTAP_TEXT_(name));
    VMTAP_REPORT_(context, TASK_SCHEDULE, thread, task, 0, name);
}

VMTAP_INLINE_ void vmtap_task_cancel(struct vmtap_context *context, uint64_t thread, uint64_t task,
                                     const char *name)
{
    if (vmtap_context_is_freed(context))
        return;
    VMTAP_TASK_CANCEL(VMTAP_ID(context), thread, task, VMTAP_TEXT_(name));
    VMTAP_REPORT_(context, TASK_CANCEL, thread, task, 0, name);
}

VMTAP_INLINE_ void vmtap_task_begin(struct vmtap_context *context, uint64_t thread, uint64_t task,
                                    const char *name)
{
    VMTAP_TASK_BEGIN(VMTAP_ID(context), thread, task, VMTAP_TEXT_(name));
    VMTAP_REPORT_(context, TASK_BEGIN, thread, task, 0, name);
}

VMTAP_INLINE_ void vmtap_task_end(struct vmtap_context *context, uint64_t thread, uint64_t task,
                                  const char *name)
{
    VMTAP_TASK_END(VMTAP_ID(context), thread, task, VMTAP_TEXT_(name));
    VMTAP_REPORT_(context, TASK_END, thread, task, 0, name);
}

/* Just before the end of each turn of a whole, such as a request. `next` is 0 in the last. */
VMTAP_INLINE_ void vmtap_task_join(struct vmtap_context *context, uint64_t thread, uint64_t first,
                                   uint64_t next)
{
    VMTAP_TASK_JOIN(VMTAP_ID(context), thread, first, next);
    VMTAP_REPORT_(context, TASK_JOIN, thread, first, next, NULL);
}

VMTAP_INLINE_ void vmtap_mark(struct vmtap_context *context, uint64_t thread, const char *name,
                              const char *text)
{
    VMTAP_MARK(VMTAP_ID(context), thread, VMTAP_TEXT_(name), VMTAP_TEXT_(text));
    VMTAP_REPORT_(context, MARK, thread, VMTAP_ID(text), 0, name);
}

VMTAP_END_C_

#endif
