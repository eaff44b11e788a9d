/*
 * The kernel's half of `vmtap record -p`: it copies probes and published stacks to a ring buffer.
 *
 * It reads the target only with helpers that cannot fault, and no kernel structure at all, so one
 * object serves every kernel. It wakes nobody: the loader polls, which costs the target nothing.
 */
#include <asm/ptrace.h>
#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_helpers.h>

#define BPF_USDT_MAX_SPEC_CNT 4096
#define BPF_USDT_MAX_IP_CNT 1
#include <bpf/usdt.bpf.h>

#include "attach/bpf/events.h"

/* The kernel lets only programs under a GPL-compatible licence read user memory. */
char licence[] SEC("license") = "Dual MIT/GPL";

#define MAP(name, kind, entries, key_type, value_type)                                             \
    struct {                                                                                       \
        __uint(type, BPF_MAP_TYPE_##kind);                                                         \
        __uint(max_entries, entries);                                                              \
        __type(key, key_type);                                                                     \
        __type(value, value_type);                                                                 \
    } name SEC(".maps") /* NOLINT(bugprone-macro-parentheses): a declarator */

/* Keeps the compiler from testing a copy of a value whose bounds the verifier must see. */
#define OPAQUE(value) __asm__ __volatile__("" : "+r"(value))

struct engine_thread {
    uint64_t cell;
    uint64_t os_thread;
};

/* A probe's program can be preempted, or interrupted by the timer, so each CPU has several. */
enum { SCRATCHES = 4 };

struct scratch {
    uint64_t busy;
    struct vmt_event event;
    uint64_t tail[VMT_EVENT_FRAMES * VMT_PUBLISHED_WORDS];
};

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

MAP(settings, ARRAY, 1, uint32_t, struct vmt_settings);
MAP(tallies, ARRAY, 1, uint32_t, struct vmt_tallies);
MAP(scratches, PERCPU_ARRAY, SCRATCHES, uint32_t, struct scratch);
MAP(sent_labels, LRU_HASH, 32768, uint64_t, uint64_t);
MAP(threads, HASH, 16384, uint64_t, struct engine_thread); /* by the address of the task */
MAP(objects, HASH, 1, uint64_t, uint8_t);                  /* those that were sampled */

static __always_inline void *only(void *map)
{
    uint32_t zero = 0;
    return bpf_map_lookup_elem(map, &zero);
}

static __always_inline const struct vmt_settings *armed(void)
{
    const struct vmt_settings *now = only(&settings);
    return now && now->armed ? now : NULL;
}

static __always_inline int lose(uint64_t type)
{
    struct vmt_tallies *tally = only(&tallies);
    if (tally && type >= VMT_EVENT_SAMPLE && type <= VMT_EVENT_ON_CPU)
        __sync_fetch_and_add(&tally->lost_samples, 1);
    else if (tally)
        __sync_fetch_and_add(&tally->lost_events, 1);
    return 0;
}

static __always_inline void describe(struct vmt_event *event, uint64_t type)
{
    const struct vmt_tallies *tally = only(&tallies);
    event->type = (uint8_t)type;
    event->os_thread = (uint32_t)bpf_get_current_pid_tgid();
    event->time = bpf_ktime_get_ns();
    if (tally)
        event->lost = type >= VMT_EVENT_SAMPLE && type <= VMT_EVENT_ON_CPU ? tally->lost_samples
                                                                           : tally->lost_events;
}

static __always_inline int send(struct vmt_event *event, uint64_t size)
{
    return bpf_ringbuf_output(&ring, event, size, BPF_RB_NO_WAKEUP) ? lose(event->type) : 0;
}

/* Returns 0 for a label that cannot be read. The address helps text that has no id before it. */
static __noinline uint64_t key_of(uint64_t address, uint64_t epoch)
{
    struct {
        uint32_t length, kind;
        uint64_t id;
    } head;
    if (bpf_probe_read_user(&head, sizeof head, (void *)(address - sizeof head)))
        return 0;
    uint64_t key = head.id * 0x9e3779b97f4a7c15 + address;
    const uint64_t *sent = bpf_map_lookup_elem(&sent_labels, &key);
    if (sent && *sent == epoch)
        return key;
    struct vmt_event *event =
        bpf_ringbuf_reserve(&ring, sizeof *event + VMT_EVENT_LABEL + VMT_EVENT_PLACE, 0);
    if (!event)
        return 0;
    *event = (struct vmt_event){VMT_EVENT_LABEL_TEXT, .argument = {key, head.kind, head.length}};
    long bytes = bpf_probe_read_user_str(event + 1, VMT_EVENT_LABEL, (void *)address);
    OPAQUE(bytes);
    if (bytes <= 0 || bytes > VMT_EVENT_LABEL) {
        bpf_ringbuf_discard(event, BPF_RB_NO_WAKEUP);
        return 0;
    }
    char *place = (char *)(event + 1) + bytes;
    *place = '\0';
    if (head.length > bytes)
        bpf_probe_read_user_str(place, VMT_EVENT_PLACE, (void *)(address + (uint64_t)bytes));
    bpf_ringbuf_submit(event, BPF_RB_NO_WAKEUP);
    bpf_map_update_elem(&sent_labels, &key, &epoch, BPF_ANY);
    return key;
}

static __always_inline struct scratch *take_scratch(void)
{
    for (uint32_t number = 0; number < SCRATCHES; number++) {
        uint32_t key = number;
        struct scratch *scratch = bpf_map_lookup_elem(&scratches, &key);
        if (scratch && !__sync_lock_test_and_set(&scratch->busy, 1))
            return scratch;
    }
    return NULL;
}

static __always_inline int send_scratch(struct scratch *scratch, uint64_t tail_bytes)
{
    OPAQUE(tail_bytes);
    if (tail_bytes <= sizeof scratch->tail)
        send(&scratch->event, sizeof scratch->event + tail_bytes);
    scratch->busy = 0;
    return 0;
}

struct naming {
    struct scratch *scratch;
    uint64_t epoch;
};

/* Replaces the entries by the keys of their labels, in place. */
static long name_frame(uint64_t index, struct naming *naming)
{
    OPAQUE(index);
    if (index >= VMT_EVENT_FRAMES)
        return 1;
    uint64_t *tail = naming->scratch->tail;
    tail[index] = key_of(tail[index * VMT_PUBLISHED_WORDS], naming->epoch);
    return 0;
}

/* Reads the header of this OS thread's published stack, and returns its address or 0. */
static __always_inline uint64_t find_stack(const struct engine_thread *thread,
                                           struct vmt_published *header)
{
    uint64_t stack = 0;
    if (!thread || bpf_probe_read_user(&stack, sizeof stack, (void *)thread->cell) || !stack ||
        bpf_probe_read_user(header, sizeof *header, (void *)stack))
        return 0;
    if (header->version != VMT_PUBLISHED_VERSION ||
        header->entry_size != VMT_PUBLISHED_WORDS * sizeof(uint64_t))
        return 0;
    return stack;
}

static __always_inline void copy_stack(struct scratch *scratch, uint64_t stack,
                                       const struct vmt_published *header, uint64_t epoch)
{
    struct naming naming = {scratch, epoch};
    struct vmt_published after;
    uint64_t depth = header->depth < header->capacity ? header->depth : header->capacity;
    OPAQUE(depth);
    if (depth > VMT_EVENT_FRAMES)
        depth = VMT_EVENT_FRAMES;
    scratch->event.flags = VMT_EVENT_INCOMPLETE;
    if (!stack || (int)header->depth < 0 ||
        bpf_probe_read_user(scratch->tail, depth * VMT_PUBLISHED_WORDS * sizeof(uint64_t),
                            (void *)(stack + sizeof *header)))
        return;
    bpf_loop(depth, name_frame, &naming, 0);
    /* A pop leaves the sequence alone, but the popped frame's label may since have been freed. */
    if (bpf_probe_read_user(&after, sizeof after, (void *)stack) ||
        after.sequence != header->sequence || (int)after.depth < (int)header->depth)
        return;
    scratch->event.depth = (uint16_t)depth;
    scratch->event.flags = (header->flags & VMT_PUBLISHED_INCOMPLETE ? VMT_EVENT_INCOMPLETE : 0) |
                           (header->depth > depth ? VMT_EVENT_CUT : 0);
}

static __always_inline struct engine_thread *this_thread(void)
{
    uint64_t task = bpf_get_current_task();
    return bpf_map_lookup_elem(&threads, &task);
}

static __always_inline int sample(uint64_t type)
{
    const struct engine_thread *thread = this_thread();
    const struct vmt_settings *now = thread ? armed() : NULL;
    struct vmt_published header = {0};
    if (!now)
        return 0;
    struct scratch *scratch = take_scratch();
    if (!scratch)
        return lose(type);
    scratch->event = (struct vmt_event){0};
    describe(&scratch->event, type);
    uint64_t stack = find_stack(thread, &header);
    if (stack) {
        scratch->event.argument[0] = header.context;
        scratch->event.argument[1] = header.thread;
        copy_stack(scratch, stack, &header, now->epoch);
    }
    return send_scratch(scratch, scratch->event.depth * sizeof(uint64_t));
}

SEC("perf_event")
int on_timer(__attribute__((unused)) void *registers)
{
    return sample(VMT_EVENT_SAMPLE);
}

/* The tracepoint's arguments are: preempted, the task that stops, the task that starts. */
SEC("raw_tp/sched_switch")
int on_switch(struct bpf_raw_tracepoint_args *point)
{
    uint64_t next = point->args[2];
    sample(VMT_EVENT_OFF_CPU);
    const struct engine_thread *thread = bpf_map_lookup_elem(&threads, &next);
    if (!thread || !armed())
        return 0;
    struct vmt_event event = {0};
    describe(&event, VMT_EVENT_ON_CPU);
    event.os_thread = (uint32_t)thread->os_thread;
    return send(&event, sizeof event);
}

static __always_inline int leave(uint64_t type)
{
    uint64_t task = bpf_get_current_task();
    const struct vmt_tallies *tally = only(&tallies);
    struct vmt_event event = {0};
    if (!tally || tally->process != bpf_get_current_pid_tgid() >> 32)
        return 0;
    bpf_map_delete_elem(&threads, &task);
    describe(&event, type);
    return armed() ? send(&event, sizeof event) : 0;
}

SEC("raw_tp/sched_process_exit")
int on_thread_exit(__attribute__((unused)) void *registers)
{
    return leave(VMT_EVENT_THREAD_EXIT);
}

SEC("raw_tp/sched_process_exec")
int on_exec(__attribute__((unused)) void *registers)
{
    return leave(VMT_EVENT_EXEC);
}

/* Returns whether the cell is new. */
static __always_inline bool publish(const struct vmt_event *event)
{
    uint64_t task = bpf_get_current_task();
    const struct engine_thread *known = this_thread();
    struct engine_thread thread = {event->argument[2], event->os_thread};
    if (known && known->cell == thread.cell)
        return false;
    return bpf_map_update_elem(&threads, &task, &thread, BPF_ANY) ? lose(event->type) : true;
}

/* Picks an allocation with a chance of its bytes in `mean`, and then follows it. */
static __always_inline bool picks_object(struct vmt_event *event, uint64_t mean)
{
    uint64_t address = event->argument[2];
    uint64_t second = event->argument[3];
    uint8_t nothing = 0;
    if (event->type == VMT_EVENT_ALLOC) {
        uint64_t random = (uint64_t)bpf_get_prandom_u32() << 32 | bpf_get_prandom_u32();
        if (random % mean >= second)
            return false;
    } else if (!bpf_map_lookup_elem(&objects, &address) ||
               bpf_map_delete_elem(&objects, &address)) {
        return false;
    }
    if (event->type == VMT_EVENT_MOVE)
        address = second;
    if (event->type != VMT_EVENT_FREE && bpf_map_update_elem(&objects, &address, &nothing, BPF_ANY))
        return lose(event->type);
    return true;
}

static __always_inline uint64_t copy_text(struct scratch *scratch, uint64_t at, uint64_t address)
{
    OPAQUE(at);
    if (at > sizeof scratch->tail - VMT_EVENT_TEXT)
        return at;
    char *text = (char *)scratch->tail + at;
    long bytes = bpf_probe_read_user_str(text, VMT_EVENT_TEXT, (void *)address);
    if (bytes > 0)
        return at + (uint64_t)bytes;
    *text = '\0';
    return at + 1;
}

static __always_inline int send_with_tail(const struct vmt_event *event, uint64_t cookie,
                                          uint64_t epoch)
{
    struct scratch *scratch = take_scratch();
    if (!scratch)
        return lose(event->type);
    scratch->event = *event;
    if (cookie & VMT_COOKIE_STACK) {
        struct vmt_published header = {0};
        uint64_t stack = find_stack(this_thread(), &header);
        copy_stack(scratch, header.context == event->argument[0] ? stack : 0, &header, epoch);
    }
    uint64_t at = scratch->event.depth * sizeof(uint64_t);
#pragma unroll
    for (int number = 0; number < VMT_EVENT_ARGUMENTS; number++)
        if (cookie & (VMT_COOKIE_TEXT << number))
            at = copy_text(scratch, at, event->argument[number]);
    return send_scratch(scratch, at);
}

SEC("usdt")
int on_probe(struct pt_regs *registers)
{
    const struct vmt_settings *now = armed();
    struct vmt_tallies *tally = only(&tallies);
    struct vmt_event event = {0};
    if (!now || !tally)
        return 0;
    uint64_t cookie = (uint64_t)bpf_usdt_cookie(registers);
    uint64_t mean = now->alloc_bytes;
    if (now->shed >> (cookie & VMT_COOKIE_TYPE) & 1)
        return 0;
    if (!tally->process)
        tally->process = bpf_get_current_pid_tgid() >> 32;
    /* The child of a vfork() runs in the target's memory, and so meets its breakpoints. */
    if (tally->process != bpf_get_current_pid_tgid() >> 32)
        return 0;
    describe(&event, cookie & VMT_COOKIE_TYPE);
#pragma unroll
    for (int number = 0; number < VMT_EVENT_ARGUMENTS; number++)
        bpf_usdt_arg(registers, number, (long *)&event.argument[number]);
    if (event.type == VMT_EVENT_PUBLISH && !publish(&event))
        return 0;
    if (event.type >= VMT_EVENT_ALLOC && event.type <= VMT_EVENT_MOVE && mean > 1 &&
        !picks_object(&event, mean))
        return 0;
    if (cookie & VMT_COOKIE_LABEL)
        event.argument[4] = key_of(event.argument[4], now->epoch);
    if (cookie & ~(uint64_t)(VMT_COOKIE_TYPE | VMT_COOKIE_LABEL))
        return send_with_tail(&event, cookie, now->epoch);
    return send(&event, sizeof event);
}

/* Attached only to raise a semaphore. */
SEC("uprobe")
int on_nothing(__attribute__((unused)) void *registers)
{
    return 0;
}
