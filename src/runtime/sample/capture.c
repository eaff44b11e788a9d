#include "runtime/sample/capture.h"

#include "runtime/sample/signals.h"

#ifdef VMT_SIGNALS

#include "format/snapshot.h"
#include "runtime/os/file.h"
#include "runtime/record/emitter.h"

#include <elf.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    ROOM = 4 << 20,
    WRITE_AT = 128 << 10,
    FOREIGN_COPY = 64 << 10, /* of a stack that is not the thread's own, so has no known end */
    RED_ZONE = 128,
    MAX_FRAMES = VMTAP_STACK_CAPACITY + 2,
    KNOWN_SOURCES = 1024,
};

#ifdef __x86_64__
enum { MACHINE = EM_X86_64, REGISTERS = 17, STACK_POINTER = 7 };
static const uint8_t preserved[] = {3, 6, 12, 13, 14, 15};
#else
enum { MACHINE = EM_AARCH64, REGISTERS = 33, STACK_POINTER = 31 };
static const uint8_t preserved[] = {19, 20, 21, 22, 23, 24, 25, 26, 27, 28};
#endif

struct frame {
    const char *label, *source;
    uint64_t entered;
    uint32_t line;
};

struct capture {
    struct capture *next;
    uint64_t time, weight, wait;
    uint64_t thread;
    bool sampled, cut;
    uint64_t registers[REGISTERS];
    uint64_t address;
    const uint8_t *bytes;
    size_t size, depth;
    struct frame frames[];
};

/* One mapping, of which only the pages that are used cost memory. */
struct vmt_captures {
    uint64_t stack_low, stack_high;
    struct capture *first, *last;
    size_t used;
    uint32_t block;                  /* the serial of the stream's block that has these two: */
    uint64_t sources[KNOWN_SOURCES]; /* the ids of labels whose source was written */
    struct vmt_stack_copy copy;
    const char *labels[MAX_FRAMES];
    uint64_t entered[MAX_FRAMES];
    uint8_t tail[VMT_SNAPSHOT_ROOM];
    _Alignas(16) uint8_t room[ROOM];
};

struct vmt_captures *vmt_captures_new(void)
{
    void *memory = mmap(NULL, sizeof(struct vmt_captures), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, sizeof(struct vmt_captures), MADV_NOHUGEPAGE);
    return memory;
}

void vmt_captures_free(struct vmt_captures *captures)
{
    if (captures)
        munmap(captures, sizeof *captures);
}

void vmt_captures_bind(struct vmt_captures *captures)
{
    static _Thread_local void *low;
    static _Thread_local size_t size;
    pthread_attr_t attributes;
    if (!size && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &low, &size);
        pthread_attr_destroy(&attributes);
    }
    captures->stack_low = VMTAP_ID(low);
    captures->stack_high = VMTAP_ID(low) + size;
}

static void *take(struct vmt_captures *captures, size_t size)
{
    size = (size + 7) & ~(size_t)7;
    if (size > ROOM - captures->used)
        return NULL;
    captures->used += size;
    return captures->room + captures->used - size;
}

static struct capture *begin(struct vmt_captures *captures, const struct vmt_record *sample,
                             size_t frames)
{
    struct capture *capture = take(captures, sizeof *capture + frames * sizeof(struct frame));
    if (capture)
        *capture = (struct capture){.time = sample->time,
                                    .weight = sample->as.sample.weight,
                                    .wait = sample->as.sample.wait};
    return capture;
}

static void commit(struct vmt_captures *captures, struct capture *capture)
{
    *(captures->last ? &captures->last->next : &captures->first) = capture;
    captures->last = capture;
}

static void add_gap(struct capture *capture, const struct vmt_label *label)
{
    capture->frames[capture->depth++] = (struct frame){.label = label->text};
}

bool vmt_capture_nothing(struct vmt_captures *captures, const struct vmt_record *sample)
{
    struct capture *capture = begin(captures, sample, 1);
    if (capture) {
        add_gap(capture, &vmt_not_sampled);
        commit(captures, capture);
    }
    return capture != NULL;
}

static void copy_registers(uint64_t registers[REGISTERS], const ucontext_t *interrupted)
{
#ifdef __x86_64__
    static const uint8_t order[REGISTERS] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                             REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                             REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (size_t at = 0; at < REGISTERS; at++)
        registers[at] = (uint64_t)interrupted->uc_mcontext.gregs[order[at]];
#else
    for (size_t at = 0; at < STACK_POINTER; at++)
        registers[at] = interrupted->uc_mcontext.regs[at];
    registers[STACK_POINTER] = interrupted->uc_mcontext.sp;
    registers[REGISTERS - 1] = interrupted->uc_mcontext.pc;
#endif
}

/* Other functions' frames have parts that a sanitizer forbids, also to memcpy(). */
__attribute__((no_sanitize("address", "thread"))) static void
copy_words(uint64_t *to, const volatile uint64_t *from, size_t count)
{
    while (count--)
        *to++ = *from++;
}

static bool copy_native_stack(struct vmt_captures *captures, struct capture *capture, size_t limit)
{
    uint64_t pointer = capture->registers[STACK_POINTER];
    uint64_t from = (pointer - RED_ZONE) / VMT_COPY_UNIT * VMT_COPY_UNIT;
    bool own = from >= captures->stack_low && pointer < captures->stack_high;
    uint64_t size = own ? captures->stack_high - from : FOREIGN_COPY;
    size = (size < limit ? size : limit) / VMT_COPY_UNIT * VMT_COPY_UNIT;
    void *bytes = take(captures, size);
    if (!bytes)
        return false;
    if (own) {
        copy_words(bytes, (const uint64_t *)from, size / sizeof(uint64_t));
    } else {
        struct iovec local = {bytes, size}, remote = {(void *)from, size};
        long got = syscall(SYS_process_vm_readv, getpid(), &local, 1UL, &remote, 1UL, 0UL);
        size = got > 0 ? (uint64_t)got / VMT_COPY_UNIT * VMT_COPY_UNIT : 0;
    }
    capture->address = from;
    capture->bytes = bytes;
    capture->size = size;
    return true;
}

static const char *copy_label(struct vmt_captures *captures, const char *label)
{
    const struct vmtap_label_head_ *head = vmt_label_head(label);
    size_t size = sizeof *head + head->length + 1;
    char *copy = take(captures, size);
    return copy ? (char *)memcpy(copy, head, size) + sizeof *head : NULL;
}

static void find_line(struct vmt_captures *captures, vmt_state *state,
                      const struct vmtap_stack_entry *entry, const uint64_t *registers,
                      struct frame *frame)
{
    uint64_t id = vmtap_label_id(frame->label);
    if (entry->frame == VMTAP_NO_FRAME || id < VMTAP_LABEL_FIRST_ID_)
        return;
    uint64_t held[sizeof preserved];
    for (size_t at = 0; registers && at < sizeof preserved; at++)
        held[at] = registers[preserved[at]];
    struct vmtap_position position = {
        .frame = entry->frame,
        .function = vmtap_label_block_of_((const char *)entry->label)->function,
        .registers = held,
        .register_count = registers ? sizeof preserved : 0};
    state->engine.locate(state->context, &position);
    frame->line = position.line;
    if (!position.source || captures->sources[id % KNOWN_SOURCES] == id)
        return;
    size_t length = vmt_text_length(position.source);
    char *source = take(captures, length + 1);
    if (source) {
        source[length] = '\0';
        frame->source = memcpy(source, position.source, length);
        captures->sources[id % KNOWN_SOURCES] = id;
    }
}

static bool copy_frames(struct vmt_captures *captures, vmt_state *state, struct capture *capture,
                        int32_t depth)
{
    const struct vmtap_stack *stack = state->context->stack;
    bool lines = (state->settings.mode & VMT_MODE_LINES) && state->engine.locate;
    if (stack->flags & VMTAP_STACK_INCOMPLETE)
        add_gap(capture, &vmt_unknown);
    for (int32_t at = 0; at < depth; at++) {
        const struct vmtap_stack_entry *entry = &stack->entries[at];
        struct frame *frame = &capture->frames[capture->depth++];
        *frame = (struct frame){.label = at > 0 && entry[-1].label == entry->label
                                             ? frame[-1].label
                                             : copy_label(captures, (const char *)entry->label),
                                .entered = (entry->native & ~(uint64_t)VMT_NO_CALL) |
                                           (entry->frame == VMTAP_NO_FRAME ? VMT_NO_CALL : 0)};
        if (!frame->label)
            return false;
        if (lines)
            find_line(captures, state, entry, at == stack->depth - 1 ? capture->registers : NULL,
                      frame);
    }
    if (capture->cut)
        add_gap(capture, &vmt_cut);
    return true;
}

bool vmt_capture(struct vmt_captures *captures, vmt_state *state, const struct vmt_record *sample,
                 const void *interrupted)
{
    const struct vmtap_stack *stack = state->context->stack;
    if (!state->stacking || state->stale || stack->depth < 0)
        return false;
    size_t used = captures->used;
    size_t limit = state->settings.spool->budget / 4;
    int32_t depth = stack->depth < VMTAP_STACK_CAPACITY ? stack->depth : VMTAP_STACK_CAPACITY;
    struct capture *capture = begin(captures, sample, (size_t)depth + 2);
    if (capture) {
        capture->sampled = true;
        capture->thread = stack->thread;
        capture->cut = stack->depth > depth;
        copy_registers(capture->registers, interrupted);
    }
    bool copied =
        capture &&
        (!(state->settings.mode & VMT_MODE_NATIVE) ||
         copy_native_stack(captures, capture, limit < VMT_MAX_COPY ? limit : VMT_MAX_COPY)) &&
        copy_frames(captures, state, capture, depth);
    if (copied) {
        commit(captures, capture);
    } else {
        captures->used = used;
        state->settings.spool->dropped_samples++;
    }
    if (captures->used >= WRITE_AT)
        vmt_summon(state);
    return copied;
}

/* A block needs nothing outside itself, so a new one starts with no copy and no sources. */
static bool is_new_block(struct vmt_captures *captures, const vmt_state *state)
{
    if (captures->block == state->stream->serial)
        return false;
    captures->block = state->stream->serial;
    captures->copy.serial = 0;
    memset(captures->sources, 0, sizeof captures->sources);
    return true;
}

static void write_native(struct vmt_captures *captures, vmt_state *state,
                         const struct capture *capture, const struct vmt_shown *shown)
{
    struct vmt_snapshot snapshot = {capture->registers, REGISTERS,        captures->entered,
                                    capture->depth,     capture->address, capture->bytes,
                                    capture->size};
    bool whole;
    is_new_block(captures, state);
    do {
        whole = captures->copy.serial == 0;
        struct vmt_record record = {
            .type = VMT_NATIVE,
            .time = capture->time,
            .as.native = {.machine = MACHINE, .dispatch = {whole ? state->engine.dispatch : NULL}}};
        vmt_snapshot_encode(&snapshot, &captures->copy, captures->tail, &record);
        vmt_emit_at(state, &record, shown);
    } while (!whole && is_new_block(captures, state));
    captures->block = state->stream->serial;
    if (!state->stream->block)
        captures->copy.serial = 0;
}

static void write_source(vmt_state *state, const struct capture *capture, const struct frame *frame)
{
    char path[PATH_MAX];
    struct vmt_record record = {
        .type = VMT_SOURCE,
        .time = capture->time,
        .as.source = {{frame->label},
                      {vmt_absolute_path(path, frame->source) == 0 ? path : frame->source}}};
    vmt_emit_at(state, &record, NULL);
}

static void write_lines(struct vmt_captures *captures, vmt_state *state,
                        const struct capture *capture, const struct vmt_shown *shown)
{
    uint8_t *at = captures->tail;
    for (const struct frame *frame = capture->frames; frame < capture->frames + capture->depth;
         frame++) {
        if (frame->source)
            write_source(state, capture, frame);
        if (vmt_label_head(frame->label)->kind == VMT_KIND_FUNCTION)
            at = vmt_put_varint(at, frame->line);
    }
    struct vmt_record record = {.type = VMT_LINES,
                                .time = capture->time,
                                .as.sample = {capture->weight, capture->wait},
                                .text = (const char *)captures->tail,
                                .count = (size_t)(at - captures->tail)};
    vmt_emit_at(state, &record, shown);
    is_new_block(captures, state);
}

static void write_capture(struct vmt_captures *captures, vmt_state *state,
                          const struct capture *capture)
{
    for (size_t at = 0; at < capture->depth; at++) {
        captures->labels[at] = capture->frames[at].label;
        captures->entered[at] = capture->frames[at].entered;
    }
    struct vmt_shown shown = {{captures->labels, capture->depth}, capture->thread, capture->cut};
    struct vmt_record sample = {
        .type = VMT_SAMPLE, .time = capture->time, .as.sample = {capture->weight, capture->wait}};
    if (capture->sampled && (state->settings.mode & VMT_MODE_NATIVE))
        write_native(captures, state, capture, &shown);
    vmt_emit_at(state, &sample, &shown);
    if (capture->sampled && (state->settings.mode & VMT_MODE_LINES) && state->engine.locate)
        write_lines(captures, state, capture, &shown);
}

void vmt_captures_write(struct vmt_captures *captures, vmt_state *state)
{
    for (const struct capture *capture = captures->first; capture; capture = capture->next)
        if (vmt_emit_stream(state))
            write_capture(captures, state, capture);
    captures->first = captures->last = NULL;
    captures->used = 0;
}

#endif
