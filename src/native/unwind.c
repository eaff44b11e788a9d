#include "native/unwind.h"

#include <dwarf.h>
#include <elf.h>

static const struct machine {
    uint64_t number;
    size_t registers, stack_pointer;
    bool has_link_register;
    uint64_t address_bits; /* the others may hold a signature */
} machines[] = {
    {EM_X86_64, 17, 7, false, UINT64_MAX},
    {EM_AARCH64, 33, 31, true, (UINT64_C(1) << 48) - 1},
};

struct cursor {
    const struct machine *machine;
    const struct vmt_snapshot *snapshot;
    uint64_t registers[VMT_MAX_REGISTERS];
    uint64_t known;   /* a bit for each register */
    bool interrupted; /* the program counter is an instruction's own, not a return address */
    uint64_t frame_address;
};

struct operands {
    uint64_t at[8];
    size_t count;
};

static bool load(const struct vmt_snapshot *snapshot, uint64_t address, uint64_t *value)
{
    uint64_t offset = address - snapshot->address;
    if (offset >= snapshot->size || snapshot->size - offset < sizeof *value)
        return false;
    const uint8_t *at = snapshot->bytes + offset;
    *value = vmt_get32(at) | (uint64_t)vmt_get32(at + 4) << 32;
    return true;
}

static bool push(struct operands *operands, uint64_t value)
{
    if (operands->count == sizeof operands->at / sizeof *operands->at)
        return false;
    operands->at[operands->count++] = value;
    return true;
}

static bool push_register(const struct cursor *cursor, struct operands *operands, uint64_t number,
                          uint64_t offset)
{
    return number < cursor->machine->registers && cursor->known >> number & 1 &&
           push(operands, cursor->registers[number] + offset);
}

static bool combine(uint8_t operation, uint64_t *left, uint64_t right)
{
    switch (operation) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_shl:
        *left = right < 64 ? *left << right : 0;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    default:
        return false;
    }
}

/* Knows the operations that compilers, linkers' stubs and signal trampolines use. */
static bool apply(const struct cursor *cursor, const Dwarf_Op *step, struct operands *operands)
{
    uint8_t atom = step->atom;
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        return push(operands, atom - DW_OP_lit0);
    if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        return push(operands, step->number);
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        return push_register(cursor, operands, atom - DW_OP_breg0, step->number);
    if (atom == DW_OP_bregx || atom == DW_OP_regx)
        return push_register(cursor, operands, step->number,
                             atom == DW_OP_bregx ? step->number2 : 0);
    if (atom == DW_OP_call_frame_cfa)
        return push(operands, cursor->frame_address);
    if (operands->count == 0)
        return false;
    uint64_t *top = &operands->at[operands->count - 1];
    if (atom == DW_OP_deref)
        return load(cursor->snapshot, *top, top);
    if (atom == DW_OP_plus_uconst)
        return combine(DW_OP_plus, top, step->number);
    if (atom == DW_OP_stack_value)
        return true;
    return operands->count-- >= 2 && combine(atom, top - 1, *top);
}

static bool evaluate(const struct cursor *cursor, const Dwarf_Op *steps, size_t count,
                     uint64_t *value)
{
    struct operands operands = {0};
    for (size_t at = 0; at < count; at++)
        if (!apply(cursor, &steps[at], &operands))
            return false;
    if (operands.count > 0)
        *value = operands.at[operands.count - 1];
    return operands.count > 0;
}

static bool restore(const struct cursor *cursor, Dwarf_Frame *rules, int number, uint64_t *value)
{
    Dwarf_Op room[3], *steps;
    size_t count;
    if (dwarf_frame_register(rules, number, room, &steps, &count) != 0 ||
        !evaluate(cursor, steps, count, value))
        return false;
    uint8_t last = steps[count - 1].atom;
    return last == DW_OP_stack_value || last == DW_OP_regx || load(cursor->snapshot, *value, value);
}

/* The first function of an OS thread declares that it has no return address. */
static bool is_outermost(Dwarf_Frame *rules, int link)
{
    Dwarf_Op room[3], *steps;
    size_t count;
    return dwarf_frame_register(rules, link, room, &steps, &count) == 0 && count == 0 && steps;
}

enum step { STEPPED, ENDED, LOST };

/* Moves to the caller, and sets the frame's upper end if that can be told. */
static enum step step_out(struct cursor *cursor, struct vmt_native_frame *frame)
{
    const struct machine *machine = cursor->machine;
    const struct vmt_address *site = frame->site;
    Dwarf_Op *steps;
    size_t count;
    bool from_signal;
    int link = site->rules ? dwarf_frame_info(site->rules, NULL, NULL, &from_signal) : -1;
    if (link < 0 || (size_t)link >= machine->registers)
        return LOST;
    if (is_outermost(site->rules, link))
        return ENDED;
    if (dwarf_frame_cfa(site->rules, &steps, &count) != 0 ||
        !evaluate(cursor, steps, count, &cursor->frame_address))
        return LOST;
    bool is_leaf = machine->has_link_register && cursor->interrupted;
    if (cursor->frame_address < frame->low || (cursor->frame_address == frame->low && !is_leaf))
        return LOST;
    frame->high = cursor->frame_address;

    struct cursor caller = *cursor;
    for (uint64_t left = site->saved; left; left &= left - 1) {
        int number = __builtin_ctzll(left);
        caller.known &= ~(UINT64_C(1) << number);
        if (restore(cursor, site->rules, number, &caller.registers[number]))
            caller.known |= UINT64_C(1) << number;
    }
    if (!(caller.known >> link & 1) || (!(site->saved >> link & 1) && !is_leaf))
        return LOST;
    caller.registers[machine->registers - 1] = caller.registers[link] & machine->address_bits;
    caller.registers[machine->stack_pointer] = cursor->frame_address;
    caller.known |= UINT64_C(1) << machine->stack_pointer;
    caller.interrupted = from_signal;
    *cursor = caller;
    return caller.registers[link] ? STEPPED : ENDED;
}

void vmt_unwind(struct vmt_address_space *space, uint64_t time, uint64_t machine,
                const struct vmt_snapshot *snapshot, struct vmt_native_stack *stack)
{
    struct cursor cursor = {.snapshot = snapshot, .known = UINT64_MAX, .interrupted = true};
    for (size_t at = 0; at < sizeof machines / sizeof *machines; at++)
        if (machines[at].number == machine && machines[at].registers == snapshot->register_count)
            cursor.machine = &machines[at];
    stack->depth = 0;
    stack->whole = false;
    if (!cursor.machine)
        return;
    memcpy(cursor.registers, snapshot->registers, snapshot->register_count * sizeof(uint64_t));

    enum step step = STEPPED;
    while (step == STEPPED && stack->depth < VMT_MAX_NATIVE_DEPTH) {
        uint64_t address = cursor.registers[cursor.machine->registers - 1] - !cursor.interrupted;
        uint64_t low = cursor.registers[cursor.machine->stack_pointer];
        const struct vmt_range *code = vmt_ranges_find(&space->code, address, time);
        const struct vmt_range *module =
            code ? NULL : vmt_ranges_find(&space->modules, address, time);
        struct vmt_native_frame *frame = &stack->frames[stack->depth++];
        *frame = (struct vmt_native_frame){code ? code->owner : NULL, NULL, low, low};
        if (!module)
            return;
        frame->site = vmt_binary_address(module->owner, address - module->bias);
        frame->label = frame->site->label;
        step = step_out(&cursor, frame);
    }
    stack->whole = step == ENDED;
}
