/* The frame walker: one for Lua's own OS thread, and one that trusts nothing it reads. */
#define LUA_CORE

#include "lprefix.h"

#include "lstate.h"

static int walk_thread(struct vmtap_context *context, struct vmtap_walk *walk, uint64_t thread)
{
    const luaP_State *tap = (const luaP_State *)context;
    lua_State *L = (lua_State *)(uintptr_t)thread;
    if (!L->ci || L->status > LUA_YIELD)
        return 0;
    /* While Lua 5.4.5 and later move a stack, its frames hold offsets. */
    uintptr_t base = luaP_slot(L->base_ci.func) ? 0 : (uintptr_t)tap->moved_stack;
    if (!base && !luaP_slot(L->base_ci.func))
        return -1;
    for (const CallInfo *ci = L->ci; ci != &L->base_ci; ci = ci->previous) {
        const TValue *function = s2v((StkId)(base + (uintptr_t)luaP_slot(ci->func)));
        const char *label;
        if (ttisLclosure(function))
            label = clLvalue(function)->p->label;
        else if (ttislcf(function))
            label = luaP_clabel(L, base ? NULL : ci, fvalue(function));
        else if (ttisCclosure(function))
            label = luaP_clabel(L, base ? NULL : ci, clCvalue(function)->f);
        else
            return -1;
        if (!vmtap_walk_add(walk, VMTAP_ID(L), VMTAP_ID(ci), label))
            break;
    }
    return 0;
}

#define READ(to, from) vmtap_walk_read(walk, &(to), from, sizeof(to))

static const char *remote_clabel(const luaP_State *tap, lua_CFunction function,
                                 struct vmtap_walk *walk)
{
    const char *label;
    if (!vmtap_names_read(walk, &tap->names, VMTAP_ID(function), &label))
        return NULL;
    return label || READ(label, &tap->unnamed) ? label : NULL;
}

/* A frame caught half built or half torn down fails these checks. */
static const char *remote_label(const luaP_State *tap, const CallInfo *ci, struct vmtap_walk *walk)
{
    TValue function;
    if (!READ(function, luaP_slot(ci->func)) || isLua(ci) != ttisLclosure(&function))
        return NULL;
    if (ttislcf(&function))
        return remote_clabel(tap, fvalue(&function), walk);
    const char *object = (const char *)val_(&function).gc;
    if (ttisCclosure(&function)) {
        lua_CFunction code;
        return READ(code, object + offsetof(CClosure, f)) ? remote_clabel(tap, code, walk) : NULL;
    }
    uintptr_t address;
    Proto proto;
    if (!ttisLclosure(&function) || !READ(address, object + offsetof(LClosure, p)) ||
        !READ(proto, (const void *)address))
        return NULL;
    uintptr_t offset = (uintptr_t)ci->u.l.savedpc - (uintptr_t)proto.code;
    return offset <= (size_t)proto.sizecode * sizeof(Instruction) ? proto.label : NULL;
}

static int walk_remotely(struct vmtap_context *context, struct vmtap_walk *walk, uint64_t thread)
{
    const lua_State *L = (const lua_State *)(uintptr_t)thread;
    CallInfo ci;
    uintptr_t at;
    if (!READ(at, &L->ci))
        return -1;
    for (; at != (uintptr_t)&L->base_ci; at = (uintptr_t)ci.previous) {
        const char *label = READ(ci, (const void *)at)
                                ? remote_label((const luaP_State *)context, &ci, walk)
                                : NULL;
        if (!label)
            return -1;
        if (!vmtap_walk_add(walk, thread, at, label))
            break;
    }
    return 0;
}

int luaP_walk(struct vmtap_context *context, struct vmtap_walk *walk)
{
    if (walk->remote)
        return vmtap_walk_threads(context, walk, walk_remotely);
    return ((luaP_State *)context)->room ? vmtap_walk_threads(context, walk, walk_thread) : -1;
}
