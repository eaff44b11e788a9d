/*
 * The frame walker: one for Lua's own OS thread, and one that trusts nothing it reads. With
 * VMTAP_PLUGIN only the second is compiled, for `vmtap stack`.
 */
#define LUA_CORE

#include "lprefix.h"

#include "lstate.h"

#define READ(to, from) vmtap_walk_read(walk, &(to), from, sizeof(to))

static const char *remote_clabel(const luaP_State *tap, lua_CFunction function,
                                 struct vmtap_walk *walk)
{
    const char *label;
    if (!vmtap_names_read(walk, &tap->names, VMTAP_ID(function), &label))
        return NULL;
    return label || READ(label, &tap->unnamed) ? label : NULL;
}

/* 0 if the function has no lines, and -1 if they cannot be read. */
static int64_t remote_line(const Proto *function, int instruction, struct vmtap_walk *walk)
{
    if (instruction >= function->sizelineinfo)
        return 0;
#if LUA_VERSION_NUM < 504
    int line;
    return READ(line, &function->lineinfo[instruction]) ? line : -1;
#else
    /* Each instruction has its distance from the line before, and now and then a whole line. */
    AbsLineInfo known = {.pc = -1, .line = function->linedefined};
    for (int low = 0, high = function->sizeabslineinfo; low < high;) {
        int middle = low + (high - low) / 2;
        AbsLineInfo entry;
        if (!READ(entry, &function->abslineinfo[middle]) || entry.pc < 0)
            return -1;
        if (entry.pc <= instruction) {
            known = entry;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    int64_t line = known.line;
    for (int at = known.pc + 1; at <= instruction; at++) {
        ls_byte distance;
        if (!READ(distance, &function->lineinfo[at]))
            return -1;
        line += distance;
    }
    return line;
#endif
}

/*
 * `L` and `ci` are copies, and the frame is at `at`. One that is caught half built or half torn
 * down fails these checks, and gives NULL.
 */
static const char *remote_label(const luaP_State *tap, const lua_State *L, const CallInfo *ci,
                                const CallInfo *at, struct vmtap_place *place,
                                struct vmtap_walk *walk)
{
    TValue value;
    if (!READ(value, luaP_func(L, ci, at)) || !ttisfunction(&value))
        return NULL;
    const char *object = (const char *)val_(&value).gc;
#if LUA_VERSION_NUM == 501
    lu_byte is_c;
    if (!READ(is_c, object + offsetof(CClosure, isC)))
        return NULL;
#else
    int is_c = !ttisLclosure(&value);
    if (is_c != !isLua(ci))
        return NULL;
    if (ttislcf(&value))
        return remote_clabel(tap, fvalue(&value), walk);
#endif
    if (is_c) {
        lua_CFunction code;
        return READ(code, object + offsetof(CClosure, f)) ? remote_clabel(tap, code, walk) : NULL;
    }
    const void *address;
    Proto function;
    if (!READ(address, object + offsetof(LClosure, p)) || !READ(function, address))
        return NULL;
    uintptr_t done =
        ((uintptr_t)luaP_savedpc(L, ci, at) - (uintptr_t)function.code) / sizeof(Instruction);
    if (function.sizecode < 0 || done > (size_t)function.sizecode)
        return NULL;
    int64_t line = VMTAP_IN_PLUGIN ? remote_line(&function, done ? (int)done - 1 : 0, walk) : 0;
    place->line = (uint32_t)line;
    place->stale = LUAP_LAZY_PC && at == L->ci;
    return line < 0 ? NULL : function.label;
}

static int walk_remotely(struct vmtap_context *context, struct vmtap_walk *walk, uint64_t id)
{
    const lua_State *thread = (const lua_State *)(uintptr_t)id;
    lua_State L;
    CallInfo ci;
    if (!READ(L, thread))
        return -1;
    if (!L.ci || L.status > LUA_YIELD)
        return 0;
    for (const CallInfo *at = L.ci; at != luaP_bottom(&L, thread); at = luaP_below(&ci, at)) {
        struct vmtap_place place = {0};
        if (!READ(ci, at))
            return -1;
        const char *label = remote_label((const luaP_State *)context, &L, &ci, at, &place, walk);
        /* A process is often stopped in mid-return, with a result where the function was. */
        if (!label && VMTAP_IN_PLUGIN && at == L.ci)
            place = (struct vmtap_place){.name = "[unknown]"};
        else if (!label)
            return -1;
        if (!vmtap_walk_add_at(walk, id, luaP_id(&ci, at), label, &place))
            break;
    }
    return 0;
}

#ifndef VMTAP_PLUGIN
static int walk_thread(struct vmtap_context *context, struct vmtap_walk *walk, uint64_t thread)
{
    const luaP_State *tap = (const luaP_State *)context;
    lua_State *L = (lua_State *)(uintptr_t)thread;
    if (!L->ci || L->status > LUA_YIELD)
        return 0;
    uintptr_t base = luaP_holdsoffsets(L) ? (uintptr_t)tap->moved_stack : 0;
    if (!base && luaP_holdsoffsets(L))
        return -1;
    for (const CallInfo *ci = L->ci; ci != luaP_bottom(L, L); ci = luaP_below(ci, ci)) {
        const TValue *function = s2v((StkId)(base + (uintptr_t)luaP_func(L, ci, ci)));
        const char *label;
        if (ttisLclosure(function))
            label = clLvalue(function)->p->label;
        else if (ttislcf(function))
            label = luaP_clabel(L, base ? NULL : ci, fvalue(function));
        else if (ttisCclosure(function))
            label = luaP_clabel(L, base ? NULL : ci, clCvalue(function)->f);
        else
            return -1;
        if (!vmtap_walk_add(walk, VMTAP_ID(L), luaP_id(ci, ci), label))
            break;
    }
    return 0;
}
#endif

int luaP_walk(struct vmtap_context *context, struct vmtap_walk *walk)
{
#ifndef VMTAP_PLUGIN
    if (!walk->remote)
        return ((luaP_State *)context)->room > 1 ? vmtap_walk_threads(context, walk, walk_thread)
                                                 : -1;
#endif
    return vmtap_walk_threads(context, walk, walk_remotely);
}

const struct vmtap_walker luaP_walker = {
    .version = VMTAP_WALKER_VERSION,
    .name = "lua" LUA_VERSION_MAJOR "." LUA_VERSION_MINOR,
    .layout = VMTAP_LAYOUT(
        sizeof(lua_State), offsetof(lua_State, ci), offsetof(lua_State, base_ci), sizeof(CallInfo),
        sizeof(TValue), sizeof(Proto), offsetof(Proto, label), offsetof(Proto, lineinfo),
        offsetof(Proto, code),
        VMTAP_LAYOUT(offsetof(CClosure, f), offsetof(LClosure, p), offsetof(Proto, sizecode),
                     offsetof(lua_State, status), offsetof(lua_State, stack)),
        VMTAP_LAYOUT(offsetof(luaP_State, names), offsetof(luaP_State, unnamed),
                     sizeof(struct vmtap_names), offsetof(struct vmtap_context, chain),
                     sizeof(struct vmtap_link)),
        LUA_VERSION_NUM),
    .walk = luaP_walk};
VMTAP_EXPORT_WALKER(luaP_walker);
