#include "runtime/sample/capture.h"

#include "runtime/os/alarm.h"

#ifdef VMT_SIGNALS

#include "format/snapshot.h"
#include "runtime/os/file.h"
#include "runtime/os/proc.h"

#include <elf.h>
#include <signal.h>
#include <stdlib.h>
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

/* What the unwinder starts from. There is none while `bytes` is NULL. */
struct native {
    uint64_t registers[REGISTERS];
    uint64_t address;
    const uint8_t *bytes;
    size_t size;
};

struct capture {
    struct capture *next;
    uint64_t time, weight, wait;
    uint64_t thread;
    bool has_lines, cut;
    struct native native;
    size_t depth;
    struct frame frames[];
};

/* One mapping, of which only the pages that are used cost memory. */
struct vmt_captures {
    struct vmt_emitter *emitter;
    const struct vmtap_engine *engine;
    uint64_t stack_low, stack_high;
    struct capture *first, *last;
    size_t used;
    uint32_t block;                  /* the serial of the stream's block that has these two: */
    uint64_t sources[KNOWN_SOURCES]; /* the ids of labels whose source was written */
    struct vmt_stack_copy copy;
    const char *labels[MAX_FRAMES];
    uint64_t entered[MAX_FRAMES];
    uint8_t tail[VMT_SNAPSHOT_ROOM];
    struct native asleep;
    _Alignas(16) uint8_t asleep_bytes[VMT_MAX_COPY];
    _Alignas(16) uint8_t room[ROOM];
};

struct vmt_captures *vmt_captures_new(struct vmt_emitter *emitter,
                                      const struct vmtap_engine *engine)
{
    void *memory = mmap(NULL, sizeof(struct vmt_captures), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, sizeof(struct vmt_captures), MADV_NOHUGEPAGE);
    struct vmt_captures *captures = memory;
    captures->emitter = emitter;
    captures->engine = engine;
    return captures;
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

/* Sets the address and the size of the copy. Returns whether it lies in the thread's own stack. */
static bool measure_native(const struct vmt_captures *captures, struct native *native)
{
    uint64_t limit = captures->emitter->settings.spool->budget / 4;
    uint64_t pointer = native->registers[STACK_POINTER];
    uint64_t from = (pointer - RED_ZONE) / VMT_COPY_UNIT * VMT_COPY_UNIT;
    bool own = from >= captures->stack_low && pointer < captures->stack_high;
    uint64_t size = own ? captures->stack_high - from : FOREIGN_COPY;
    limit = limit < VMT_MAX_COPY ? limit : VMT_MAX_COPY;
    native->address = from;
    native->size = (size < limit ? size : limit) / VMT_COPY_UNIT * VMT_COPY_UNIT;
    return own;
}

static void copy_through_kernel(struct native *native, void *bytes)
{
    struct iovec local = {bytes, native->size}, remote = {(void *)native->address, native->size};
    long got = syscall(SYS_process_vm_readv, getpid(), &local, 1UL, &remote, 1UL, 0UL);
    native->size = got > 0 ? (uint64_t)got / VMT_COPY_UNIT * VMT_COPY_UNIT : 0;
    native->bytes = bytes;
}

static bool copy_interrupted(struct vmt_captures *captures, struct native *native)
{
    bool own = measure_native(captures, native);
    void *bytes = take(captures, native->size);
    native->bytes = bytes;
    if (bytes && own)
        copy_words(bytes, (const uint64_t *)native->address, native->size / sizeof(uint64_t));
    else if (bytes)
        copy_through_kernel(native, bytes);
    return bytes != NULL;
}

static bool copy_asleep(struct vmt_captures *captures, struct native *native)
{
    void *bytes = take(captures, captures->asleep.size);
    if (bytes && captures->asleep.bytes) {
        *native = captures->asleep;
        native->bytes = memcpy(bytes, native->bytes, native->size);
    }
    return bytes != NULL;
}

/* The file ends with the stack pointer and the program counter, or says "running". */
struct vmt_sleep vmt_sleep_of(uint64_t os_thread)
{
    char text[256];
    struct vmt_sleep sleep = {0};
    vmt_read_task(os_thread, "syscall", text, sizeof text);
    for (const char *word = strchr(text, ' '); word; word = strchr(word + 1, ' '))
        sleep = (struct vmt_sleep){sleep.counter, strtoull(word, NULL, 16)};
    return sleep;
}

bool vmt_captures_hold(const struct vmt_captures *captures, struct vmt_sleep sleep)
{
    const uint64_t *registers = captures->asleep.registers;
    return registers[STACK_POINTER] == sleep.pointer && registers[REGISTERS - 1] == sleep.counter;
}

void vmt_captures_note_sleep(struct vmt_captures *captures, struct vmt_sleep sleep)
{
    struct native *native = &captures->asleep;
    *native = (struct native){0};
    native->registers[STACK_POINTER] = sleep.pointer;
    native->registers[REGISTERS - 1] = sleep.counter;
    if (sleep.pointer) {
        measure_native(captures, native);
        copy_through_kernel(native, captures->asleep_bytes);
    }
}

static const char *copy_label(struct vmt_captures *captures, const char *label)
{
    const struct vmtap_label_head_ *head = vmt_label_head(label);
    size_t size = sizeof *head + head->length + 1;
    char *copy = take(captures, size);
    return copy ? (char *)memcpy(copy, head, size) + sizeof *head : NULL;
}

static void find_line(struct vmt_captures *captures, const struct vmtap_stack_entry *entry,
                      const uint64_t *registers, struct frame *frame)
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
    captures->engine->locate(captures->emitter->stack->walker.context, &position);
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

static bool copy_frames(struct vmt_captures *captures, struct capture *capture, int32_t depth,
                        bool has_registers)
{
    const struct vmtap_stack *stack = captures->emitter->stack->pseudo.shared;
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
        if (capture->has_lines)
            find_line(captures, entry,
                      has_registers && at == depth - 1 ? capture->native.registers : NULL, frame);
    }
    if (capture->cut)
        add_gap(capture, &vmt_cut);
    return true;
}

bool vmt_capture(struct vmt_captures *captures, const struct vmt_record *sample,
                 const void *interrupted, bool on_its_thread)
{
    const struct vmt_record_settings *settings = &captures->emitter->settings;
    const struct vmt_pseudo *pseudo = &captures->emitter->stack->pseudo;
    /* Pairs with the releases of vmtap_stack_push_(), for the timer thread's sake. */
    int32_t pushed = pseudo->status == VMT_STACK_LIVE
                         ? __atomic_load_n(&pseudo->shared->depth, __ATOMIC_ACQUIRE)
                         : -1;
    if (pushed < 0)
        return false;
    size_t used = captures->used;
    int32_t depth = pushed < VMTAP_STACK_CAPACITY ? pushed : VMTAP_STACK_CAPACITY;
    struct capture *capture = begin(captures, sample, (size_t)depth + 2);
    bool copied = capture != NULL;
    if (copied) {
        capture->has_lines =
            on_its_thread && (settings->mode & VMT_MODE_LINES) && captures->engine->locate;
        capture->thread = pseudo->shared->thread;
        capture->cut = pushed > depth;
        if (interrupted)
            copy_registers(capture->native.registers, interrupted);
        if (settings->mode & VMT_MODE_NATIVE)
            copied = interrupted ? copy_interrupted(captures, &capture->native)
                                 : copy_asleep(captures, &capture->native);
    }
    if (copied && copy_frames(captures, capture, depth, interrupted && !capture->cut)) {
        commit(captures, capture);
        return true;
    }
    captures->used = used;
    settings->spool->lacked_queue = true;
    settings->spool->dropped_samples++;
    return false;
}

bool vmt_captures_are_many(const struct vmt_captures *captures)
{
    return captures->used >= WRITE_AT;
}

/* A block needs nothing outside itself, so a new one starts with no copy and no sources. */
static bool is_new_block(struct vmt_captures *captures)
{
    if (captures->block == captures->emitter->stream->serial)
        return false;
    captures->block = captures->emitter->stream->serial;
    captures->copy.serial = 0;
    memset(captures->sources, 0, sizeof captures->sources);
    return true;
}

static void write_native(struct vmt_captures *captures, const struct capture *capture,
                         const struct vmt_stack_view *view)
{
    struct vmt_snapshot snapshot = {capture->native.registers, REGISTERS,
                                    captures->entered,         capture->depth,
                                    capture->native.address,   capture->native.bytes,
                                    capture->native.size};
    bool whole;
    is_new_block(captures);
    do {
        whole = captures->copy.serial == 0;
        struct vmt_record record = {
            .type = VMT_NATIVE,
            .time = capture->time,
            .as.native = {.machine = MACHINE,
                          .dispatch = {whole ? captures->engine->dispatch : NULL}}};
        vmt_snapshot_encode(&snapshot, &captures->copy, captures->tail, &record);
        vmt_emit_at(captures->emitter, &record, view);
    } while (!whole && is_new_block(captures));
    captures->block = captures->emitter->stream->serial;
    if (!captures->emitter->stream->block)
        captures->copy.serial = 0;
}

static void write_source(struct vmt_captures *captures, const struct capture *capture,
                         const struct frame *frame)
{
    char path[PATH_MAX];
    struct vmt_record record = {
        .type = VMT_SOURCE,
        .time = capture->time,
        .as.source = {{frame->label},
                      {vmt_absolute_path(path, frame->source) == 0 ? path : frame->source}}};
    vmt_emit_at(captures->emitter, &record, NULL);
}

static void write_lines(struct vmt_captures *captures, const struct capture *capture,
                        const struct vmt_stack_view *view)
{
    uint8_t *at = captures->tail;
    for (const struct frame *frame = capture->frames; frame < capture->frames + capture->depth;
         frame++) {
        if (frame->source)
            write_source(captures, capture, frame);
        if (vmt_label_head(frame->label)->kind == VMT_KIND_FUNCTION)
            at = vmt_put_varint(at, frame->line);
    }
    struct vmt_record record = {.type = VMT_LINES,
                                .time = capture->time,
                                .as.sample = {capture->weight, capture->wait},
                                .text = (const char *)captures->tail,
                                .count = (size_t)(at - captures->tail)};
    vmt_emit_at(captures->emitter, &record, view);
    is_new_block(captures);
}

static void write_capture(struct vmt_captures *captures, const struct capture *capture)
{
    for (size_t at = 0; at < capture->depth; at++) {
        captures->labels[at] = capture->frames[at].label;
        captures->entered[at] = capture->frames[at].entered;
    }
    struct vmt_stack_view view = {
        {captures->labels, capture->depth}, capture->thread, capture->cut};
    struct vmt_record sample = {
        .type = VMT_SAMPLE, .time = capture->time, .as.sample = {capture->weight, capture->wait}};
    if (capture->native.bytes)
        write_native(captures, capture, &view);
    vmt_emit_at(captures->emitter, &sample, &view);
    if (capture->has_lines)
        write_lines(captures, capture, &view);
}

void vmt_captures_write(struct vmt_captures *captures)
{
    for (const struct capture *capture = captures->first; capture; capture = capture->next)
        if (vmt_emitter_stream(captures->emitter))
            write_capture(captures, capture);
    captures->first = captures->last = NULL;
    captures->used = 0;
}

#endif
