/*
 * The line of a frame, from a signal handler.
 *
 * It never follows a CallInfo into Lua's stack, which may be moving or half overwritten. The label
 * leads to the prototype, and a program counter counts only if it points into that prototype.
 */
#define LUA_CORE

#include "lprefix.h"

#include "ldebug.h"
#include "lstate.h"

/*
 * The index of the instruction before `pc`, which is the one that runs; -1 if it is not its code.
 */
static int instruction_at(const Proto *function, uintptr_t pc)
{
    uintptr_t offset = pc - (uintptr_t)function->code;
    if (offset % sizeof(Instruction) || offset / sizeof(Instruction) > (size_t)function->sizecode)
        return -1;
    return offset ? (int)(offset / sizeof(Instruction)) - 1 : 0;
}

void luaP_locate(struct vmtap_context *context, struct vmtap_position *position)
{
    (void)context;
    const Proto *function = position->function;
    if (!function)
        return;
    const CallInfo *ci = (const CallInfo *)(uintptr_t)position->frame;
    uintptr_t saved = (uintptr_t)ci->u.l.savedpc;
    uintptr_t live = saved;
    /*
     * The interpreter saves its counter only before what may fail or call. It lives in a register.
     */
    for (size_t at = 0; at < position->register_count && live == saved; at++)
        if (instruction_at(function, position->registers[at]) >= 0)
            live = position->registers[at];
    int instruction = instruction_at(function, live);
    int line = instruction >= 0 ? luaG_getfuncline(function, instruction) : 0;
    position->line = line > 0 ? (uint32_t)line : 0;
    if (function->source && *getstr(function->source) == '@')
        position->source = getstr(function->source) + 1;
}
