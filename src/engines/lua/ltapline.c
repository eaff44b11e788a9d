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

static const Instruction *saved_pc(const struct vmtap_context *context, uint64_t frame)
{
#if LUA_VERSION_NUM == 501
    struct vmtap_chain chain = context->chain;
    while ((frame - chain.thread) << (64 - LUAP_PLACE_SHIFT) && chain.link)
        chain = chain.link->below;
    const lua_State *L = luaP_thread(chain);
    uint64_t place = (frame - chain.thread) >> LUAP_PLACE_SHIFT;
    if (G(L)->tap.frames_move || place >= (uint64_t)L->size_ci || L->base_ci[place].id != frame)
        return NULL;
    return luaP_savedpc(L, &L->base_ci[place], &L->base_ci[place]);
#else
    (void)context;
    return ((const CallInfo *)(uintptr_t)frame)->u.l.savedpc;
#endif
}

void luaP_locate(struct vmtap_context *context, struct vmtap_position *position)
{
    const Proto *function = position->function;
    if (!function)
        return;
    uintptr_t saved = (uintptr_t)saved_pc(context, position->frame);
    uintptr_t live = saved;
    /*
     * The interpreter saves its counter only before what may fail or call. It lives in a register.
     */
    for (size_t at = 0; LUAP_LAZY_PC && at < position->register_count && live == saved; at++)
        if (instruction_at(function, position->registers[at]) >= 0)
            live = position->registers[at];
    int instruction = instruction_at(function, live);
    int line = instruction >= 0 ? luaG_getfuncline(function, instruction) : 0;
    position->line = line > 0 ? (uint32_t)line : 0;
    if (function->source && *getstr(function->source) == '@')
        position->source = getstr(function->source) + 1;
}
