/* The frame walker, which is also the plug-in of `vmtap stack`. Only there does it find lines. */
#include "engines/quickjs/tap.h"

/* The beginning of the patched quickjs.c, which has the engine's private types. */
#include <quickjs-types.h>

#define READ(to, from) vmtap_walk_read(walk, &(to), from, sizeof(to))

/* A function's table of lines, read a piece at a time. */
struct line_table {
    struct vmtap_walk *walk;
    uintptr_t from;
    size_t left, taken, held;
    bool failed;
    uint8_t piece[256];
};

static unsigned next_byte(struct line_table *table)
{
    if (table->taken == table->held) {
        size_t size = table->left < sizeof table->piece ? table->left : sizeof table->piece;
        if (!size || !vmtap_walk_read(table->walk, table->piece, (const void *)table->from, size)) {
            table->failed = true;
            return 0;
        }
        table->from += size;
        table->left -= size;
        table->held = size;
        table->taken = 0;
    }
    return table->piece[table->taken++];
}

/* LEB128. */
static uint32_t next_number(struct line_table *table)
{
    uint32_t number = 0;
    for (unsigned shift = 0, byte = 0x80; (byte & 0x80) && shift < 32; shift += 7) {
        byte = next_byte(table);
        number |= (uint32_t)(byte & 0x7f) << shift;
    }
    return number;
}

/* The table has the first line and column, and then steps of counter, line and column. */
static uint32_t line_at(struct vmtap_walk *walk, const JSFunctionBytecode *code, uint32_t offset)
{
    struct line_table table = {.walk = walk,
                               .from = (uintptr_t)code->debug.pc2line_buf,
                               .left = (uint32_t)code->debug.pc2line_len};
    uint32_t line = next_number(&table) + 1;
    next_number(&table);
    for (uint32_t counter = 0; !table.failed && (table.left || table.taken < table.held);) {
        unsigned packed = next_byte(&table);
        uint32_t step;
        if (packed) {
            counter += (packed - PC2LINE_OP_FIRST) / PC2LINE_RANGE;
            step = (packed - PC2LINE_OP_FIRST) % PC2LINE_RANGE + (uint32_t)PC2LINE_BASE;
        } else {
            counter += next_number(&table);
            step = next_number(&table);
            step = step & 1 ? ~(step >> 1) : step >> 1;
        }
        next_number(&table);
        if (counter > offset)
            break;
        line += step;
    }
    return table.failed ? 0 : line;
}

/* 0 for a C function, and for a script's that has not stored its counter yet. */
static uint32_t line_of(struct vmtap_walk *walk, const JSStackFrame *address, const char *label)
{
    JSStackFrame frame;
    JSObject function;
    JSFunctionBytecode code;
    /* Only a script's function leads to bytecode that has the frame's label. */
    if (!READ(frame, address) || !JS_IsObject(frame.cur_func) ||
        !READ(function, JS_VALUE_GET_PTR(frame.cur_func)) ||
        !READ(code, function.u.func.function_bytecode) || code.vmtap_label != label ||
        !code.has_debug)
        return 0;
    uintptr_t offset = (uintptr_t)frame.cur_pc - (uintptr_t)code.byte_code_buf - 1;
    return offset < (uint32_t)code.byte_code_len ? line_at(walk, &code, (uint32_t)offset) : 0;
}

/* The start of a frame, which is all that the engine's own walks read. */
struct frame_start {
    const char *label; /* NULL before a thread's own frame is entered, and after it has returned */
    const void *parent;
};

_Static_assert(offsetof(JSStackFrame, vmtap_label) == offsetof(struct frame_start, label) &&
                   offsetof(JSStackFrame, prev_frame) == offsetof(struct frame_start, parent),
               "the patch has moved a frame's first members");

static int walk_suspended(struct vmtap_walk *walk)
{
    struct frame_start frame;
    if (!READ(frame, (const void *)(uintptr_t)walk->thread))
        return -1;
    if (frame.label)
        (void)vmtap_walk_add(walk, walk->thread, walk->thread, frame.label);
    return 0;
}

int vmt_js_walk(struct vmtap_context *context, struct vmtap_walk *walk)
{
    const uint64_t only = walk->thread;
    const void *address;
    struct vmtap_chain chain;
    struct vmtap_place place = {.stale = 1};
    if (!READ(chain, &context->chain) ||
        !READ(address, &((const JSRuntime *)context)->current_stack_frame))
        return -1;
    for (struct frame_start frame; address; address = frame.parent) {
        if (!READ(frame, address))
            return -1;
        if (frame.label && (!only || only == chain.thread)) {
            if (VMTAP_IN_PLUGIN)
                place.line = line_of(walk, address, frame.label);
            if (!vmtap_walk_add_at(walk, chain.thread, VMTAP_ID(address), frame.label, &place))
                return 0;
            place.stale = 0;
        }
        if (VMTAP_ID(address) != chain.thread)
            continue;
        if (only == chain.thread)
            return 0;
        if (!READ(chain, chain.link))
            return -1;
    }
    if (chain.link)
        return -1;
    return only && only != chain.thread ? walk_suspended(walk) : 0;
}

const struct vmtap_walker vmt_js_walker = {
    .version = VMTAP_WALKER_VERSION,
    .name = "quickjs",
    .layout = VMTAP_LAYOUT(
        offsetof(struct vmtap_context, chain), offsetof(JSRuntime, current_stack_frame),
        VMTAP_LAYOUT(sizeof(JSStackFrame), offsetof(JSStackFrame, prev_frame),
                     offsetof(JSStackFrame, cur_func), offsetof(JSStackFrame, cur_pc)),
        VMTAP_LAYOUT(sizeof(JSValue), sizeof(JSObject),
                     offsetof(JSObject, u.func.function_bytecode)),
        VMTAP_LAYOUT(sizeof(JSFunctionBytecode), offsetof(JSFunctionBytecode, byte_code_buf),
                     offsetof(JSFunctionBytecode, vmtap_label),
                     offsetof(JSFunctionBytecode, debug.pc2line_buf), PC2LINE_RANGE)),
    .walk = vmt_js_walk};
VMTAP_EXPORT_WALKER(vmt_js_walker);
