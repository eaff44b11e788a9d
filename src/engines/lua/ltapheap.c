/* The heap: pauses and phases of both collectors, and every block that Lua counts. */
#define LUA_CORE

#include "lprefix.h"

#include "lgc.h"
#include "lstate.h"

static void set_phase(lua_State *L, const char *phase)
{
    luaP_State *tap = &G(L)->tap;
    if (tap->phase)
        vmtap_gc_phase_end(&tap->context, VMTAP_ID(L), 0, tap->phase, 0);
    tap->phase = phase;
    tap->freeing = NULL;
    if (phase)
        vmtap_gc_phase_begin(&tap->context, VMTAP_ID(L), 0, phase, 0);
}

/* Lua's phases differ in their first letters. */
void luaP_gcphase(lua_State *L, const char *phase)
{
    const luaP_State *tap = &G(L)->tap;
    if (tap->phase && *tap->phase != *phase)
        set_phase(L, phase);
}

void luaP_firstphase(lua_State *L)
{
    global_State *g = G(L);
#if LUA_VERSION_NUM == 501
    g->tap.paused = L;
    g->tap.paused_place = luaP_activation(L, L->ci);
#endif
    set_phase(L, g->gcstate == GCScallfin ? "finalize" : issweepphase(g) ? "sweep" : "mark");
}

void luaP_gcend(lua_State *L)
{
    global_State *g = G(L);
    if (--g->tap.pauses > 0) {
        luaP_gcphase(L, "finalize");
        return;
    }
    set_phase(L, NULL);
    vmtap_gc_end(&g->tap.context, VMTAP_ID(L), 0, g->tap.reason, gettotalbytes(g));
}

static const char *kind_of(size_t type)
{
    switch (type) {
    case LUA_TSTRING:
        return "string";
    case LUA_TTABLE:
        return "table";
    case LUA_TFUNCTION:
        return "function";
    case LUA_TUSERDATA:
        return "userdata";
    case LUA_TTHREAD:
        return "thread";
#ifdef LUA_TUPVAL /* in 5.3 they are no objects */
    case LUA_TUPVAL:
        return "upvalue";
#endif
    case LUA_TPROTO:
        return "prototype";
    default:
        return "buffer";
    }
}

/* `freeing` is the object that the sweep is freeing. Its buffers go before it does. */
static size_t type_of_freed(const luaP_State *tap, const char *block)
{
    const char *object = (const char *)tap->freeing;
    if (block != object && block + LUA_EXTRASPACE != object)
        return LUA_TNIL;
    return luaP_objecttype(tap->freeing);
}

void luaP_resized_(lua_State *L, void *old, size_t old_size, void *block, size_t size)
{
    luaP_State *tap = &G(L)->tap;
    tap->moved_stack = block;
    if (old)
        vmtap_object_free(&tap->context, VMTAP_ID(L), VMTAP_ID(old), old_size,
                          kind_of(block ? LUA_TNIL : type_of_freed(tap, old)));
    if (block)
        vmtap_object_alloc(&tap->context, VMTAP_ID(L), VMTAP_ID(block), size,
                           kind_of(old ? LUA_TNIL : old_size));
    tap->moved_stack = NULL;
}

void luaP_refresh(struct vmtap_context *context)
{
    const global_State *g = (const global_State *)context;
    vmtap_counter_add(g->tap.heap, (int64_t)gettotalbytes(g) - vmtap_counter_value(g->tap.heap));
}
