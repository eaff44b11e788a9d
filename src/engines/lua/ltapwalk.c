/* The frame walker: one for Lua's own OS thread, and one that trusts nothing it reads. */
#define LUA_CORE

#include "lprefix.h"

#include "lstate.h"

/* Ends a remote walk of links that a running engine has turned into a circle. */
enum { MAX_REMOTE_STEPS = LUAI_MAXSTACK + 1000 };

/* `ci` is NULL while the stack moves. */
static const char *c_label(const lua_State *L, const CallInfo *ci, lua_CFunction function)
{
    const char *label = luaP_clabel(&G(L)->tap, function);
    return label == G(L)->tap.unnamed && ci ? luaP_called((lua_State *)L, ci, function) : label;
}

/* Returns 1 to go on, 0 if the library has enough frames, and -1 if they cannot be told. */
static int walk_thread(const luaP_State *tap, const lua_State *L, struct vmtap_walk *walk)
{
    if (!L->ci || L->status > LUA_YIELD)
        return 1;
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
            label = c_label(L, base ? NULL : ci, fvalue(function));
        else if (ttisCclosure(function))
            label = c_label(L, base ? NULL : ci, clCvalue(function)->f);
        else
            return -1;
        if (!vmtap_walk_add(walk, VMTAP_ID(L), VMTAP_ID(ci), label))
            return 0;
    }
    return 1;
}

#define READ(to, from) vmtap_walk_read(walk, &(to), from, sizeof(to))

static const char *remote_clabel(const luaP_State *tap, lua_CFunction function,
                                 struct vmtap_walk *walk)
{
    unsigned first = luaP_nameslot(function, tap->name_mask);
    for (unsigned tried = 0; tried <= tap->name_mask; tried++) {
        luaP_Name name;
        if (!READ(name, &tap->names[(first + tried) & tap->name_mask]))
            return NULL;
        if (name.function == function)
            return name.label;
        if (!name.function)
            return tap->unnamed;
    }
    return NULL;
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

static int walk_remotely(const luaP_State *shared, struct vmtap_walk *walk)
{
    luaP_State tap;
    luaP_Visit visit;
    int steps = 0;
    if (!READ(tap, shared) || !tap.visits)
        return -1;
    for (int index = tap.current; index >= 0; index = visit.resumer) {
        CallInfo ci;
        uintptr_t at;
        if (++steps > MAX_REMOTE_STEPS || !READ(visit, &tap.visits[index]) ||
            !READ(at, &visit.thread->ci))
            return -1;
        for (; at != (uintptr_t)&visit.thread->base_ci; at = (uintptr_t)ci.previous) {
            if (++steps > MAX_REMOTE_STEPS || !READ(ci, (const void *)at))
                return -1;
            const char *label = remote_label(&tap, &ci, walk);
            if (!label)
                return -1;
            if (!vmtap_walk_add(walk, VMTAP_ID(visit.thread), at, label))
                return 0;
        }
    }
    return 0;
}

int luaP_walk(struct vmtap_context *context, struct vmtap_walk *walk)
{
    const luaP_State *tap = (const luaP_State *)context;
    if (walk->remote)
        return walk_remotely(tap, walk);
    if (walk->thread)
        return walk_thread(tap, (const lua_State *)(uintptr_t)walk->thread, walk) < 0 ? -1 : 0;
    int result = tap->visits ? 1 : -1;
    for (int index = tap->current; result > 0 && index >= 0; index = tap->visits[index].resumer)
        result = walk_thread(tap, tap->visits[index].thread, walk);
    return result < 0 ? -1 : 0;
}
