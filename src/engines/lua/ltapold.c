/* What only 5.1 and 5.3 need. */
#define LUA_CORE

#include "lprefix.h"

#include "ldo.h"
#include "lstate.h"

#if LUA_VERSION_NUM < 504

void luaP_tailhook(lua_State *L, int enters)
{
    struct vmtap_names *names = &G(L)->tap.names;
    if (!enters) {
        luaP_return(L, L->ci);
        return;
    }
    const char *label = vmtap_names_find(names, VMTAP_ID(luaP_tailhook));
    if (!label)
        label = vmtap_names_set(names, VMTAP_ID(luaP_tailhook), "[tail call hook]", NULL);
    luaP_entry(L, L->ci, label);
}

void *luaP_realloc(lua_State *L, void *old, size_t old_size, size_t size)
{
    /* The type of an object is in the object. */
    if (size == 0)
        luaP_resized_(L, old, old_size, NULL, 0);
    void *block = luaP_quietrealloc(L, old, old_size, size);
    if (size > 0)
        luaP_resized_(L, old, old_size, block, size);
    return block;
}

#endif

#if LUA_VERSION_NUM == 501

void luaP_tailentry_(lua_State *L)
{
    luaP_entry(L, L->ci, curr_func(L)->l.p->label);
}

void *luaP_new(lua_State *L, int type, size_t size)
{
    global_State *g = G(L);
    void *block = g->frealloc(g->ud, NULL, 0, size);
    if (!block)
        luaD_throw(L, LUA_ERRMEM);
    g->totalbytes += size;
    luaP_resized(L, g, alloc, NULL, (size_t)type, block, size);
    return block;
}

void luaP_numberframes(lua_State *L, int first)
{
    for (int place = first; place < L->size_ci; place++)
        L->base_ci[place].id = place ? VMTAP_ID(L) + ((uint64_t)place << LUAP_PLACE_SHIFT) : 0;
}

void luaP_gcleaveto(lua_State *L, int pauses)
{
    luaP_State *tap = &G(L)->tap;
    /* A pause ends in the frame where it began. */
    if (pauses == 0 && tap->paused == L) {
        int place = luaP_activation(L, L->ci);
        tap->failed_pc = L->savedpc;
        luaP_unwind(L, L->base_ci + tap->paused_place);
        tap->failed_place = place;
    }
    tap->pauses = pauses + 1;
    luaP_gcend(L);
}

void luaP_died(lua_State *L)
{
    luaP_State *tap = &G(L)->tap;
    if (tap->failed_place && tap->paused == L) {
        L->ci = L->base_ci + tap->failed_place;
        L->savedpc = tap->failed_pc;
    }
    tap->failed_place = 0;
}

#endif
