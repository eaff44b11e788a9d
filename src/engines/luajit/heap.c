/* The heap: the collector's pauses and phases, and every block that LuaJIT counts. */
#include "tap.h"

#include "lj_gc.h"

void tap_refresh(struct vmtap_context *context)
{
    const Tap *tap = (const Tap *)context;
    vmtap_counter_add(tap->heap, (int64_t)tap->g->gc.total - vmtap_counter_value(tap->heap));
}

/* LuaJIT's phases differ in their first letters. */
void lj_tap_phase_(lua_State *L, const char *phase)
{
    Tap *tap = tap_of(L);
    if (tap->phase && phase && *tap->phase == *phase)
        return;
    if (tap->phase)
        vmtap_gc_phase_end(&tap->context, VMTAP_ID(L), 0, tap->phase, 0);
    tap->phase = phase;
    if (phase)
        vmtap_gc_phase_begin(&tap->context, VMTAP_ID(L), 0, phase, 0);
}

static const char *first_phase(const global_State *g, int full)
{
    if (g->gc.state == GCSfinalize)
        return full ? "mark" : "finalize";
    if (full || g->gc.state >= GCSsweepstring)
        return "sweep";
    return g->gc.state == GCSatomic ? "atomic" : "mark";
}

__attribute__((noinline)) static lua_State *begin_pause(lua_State *L, Tap *tap, int full)
{
    if (tap->g->tap.pausing)
        return NULL;
    /* A trace lets the collector step only at its head and at the turn of its loop. */
    if (tvref(tap->g->jit_base) && tap->g->vmstate > 0) {
        const TapTrace *trace = traceref(G2J(tap->g), tap->g->vmstate)->tap;
        tap->g->tap.site = TAP_WHERE(tap->g->vmstate, trace ? trace->first : 0);
    }
    if (tap->executing)
        lj_tap_poll(L);
    tap_adapt(tap);
    tap->g->tap.pausing = 1;
    tap->reason = full ? "full" : "step";
    vmtap_gc_begin(&tap->context, VMTAP_ID(L), 0, tap->reason, tap->g->gc.total);
    lj_tap_phase_(L, first_phase(tap->g, full));
    return L;
}

lua_State *lj_tap_pause(lua_State *L, int full)
{
    Tap *tap = tap_of(L);
    bool wanted = tap_must_adapt(tap) || VMTAP_GC_BEGIN_ENABLED() || VMTAP_GC_END_ENABLED() ||
                  VMTAP_GC_PHASE_BEGIN_ENABLED() || VMTAP_GC_PHASE_END_ENABLED();
    return LJ_UNLIKELY(wanted) ? begin_pause(L, tap, full) : NULL;
}

void lj_tap_unpause(lua_State *L)
{
    Tap *tap = tap_of(L);
    lj_tap_phase_(L, NULL);
    vmtap_gc_end(&tap->context, VMTAP_ID(L), 0, tap->reason, tap->g->gc.total);
    tap->g->tap.pausing = 0;
}

static const char *kind_of(uint32_t type)
{
    switch (~type) {
    case LJ_TSTR:
        return "string";
    case LJ_TTAB:
        return "table";
    case LJ_TFUNC:
        return "function";
    case LJ_TUDATA:
        return "userdata";
    case LJ_TCDATA:
        return "cdata";
    case LJ_TTHREAD:
        return "thread";
    case LJ_TUPVAL:
        return "upvalue";
    case LJ_TPROTO:
        return "prototype";
    case LJ_TTRACE:
        return "trace";
    default:
        return "buffer";
    }
}

/* `freeing` is the object that the sweep is freeing. Its buffers go before it does. */
static uint32_t type_of_freed(global_State *g, const void *block, size_t size)
{
    const GCobj *object = g->tap.freeing;
    if (g->gc.state == GCSsweepstring && g->vmstate == ~LJ_VMST_GC)
        return ~LJ_TSTR;
    if ((uintptr_t)object - (uintptr_t)block >= size)
        return 0;
    g->tap.freeing = NULL;
    return object->gch.gct;
}

static void *allocate(void *data, void *old, size_t old_size, size_t size)
{
    Tap *tap = data;
    global_State *g = tap->g;
    lua_State *L = tap->executing && gcref(g->cur_L) ? gco2th(gcref(g->cur_L)) : mainthread(g);
    uint32_t freed = size ? 0 : type_of_freed(g, old, old_size);
    uint32_t made = old ? 0 : g->tap.kind;
    if (g->tap.pending && size && tap->executing)
        lj_tap_poll(L);
    void *block = tap->allocate(tap->allocator_data, old, old_size, size);
    if (!old)
        g->tap.kind = 0;
    if (size && !block)
        return NULL;
    if (old)
        vmtap_object_free(&tap->context, VMTAP_ID(L), VMTAP_ID(old), old_size, kind_of(freed));
    if (block) {
        tap->moved_from = (uintptr_t)old;
        tap->moved_to = (uintptr_t)block;
        bool shown = VMTAP_OBJECT_ALLOC_ENABLED() && VMTAP_STACK_PUBLISH_ENABLED();
        if (shown)
            vmtap_context_show_stack(&tap->context, 1);
        vmtap_object_alloc(&tap->context, VMTAP_ID(L), VMTAP_ID(block), size, kind_of(made));
        if (shown)
            vmtap_context_show_stack(&tap->context, 0);
        tap->moved_from = 0;
    }
    return block;
}

/* The glue takes the allocator's place, so that a VM that nobody watches pays for no test. */
void tap_watch_allocations(Tap *tap, bool watch)
{
    global_State *g = tap->g;
    if (watch && g->allocf != allocate) {
        tap->allocate = g->allocf;
        tap->allocator_data = g->allocd;
        g->allocf = allocate;
        g->allocd = tap;
        g->tap.kind = 0;
        g->tap.freeing = NULL;
    } else if (!watch && g->allocf == allocate) {
        g->allocf = tap->allocate;
        g->allocd = tap->allocator_data;
    }
}

lua_Alloc lj_tap_allocator(global_State *g, void **data)
{
    bool watched = g->allocf == allocate;
    if (data)
        *data = watched ? g->tap.state->allocator_data : g->allocd;
    return watched ? g->tap.state->allocate : g->allocf;
}

void lj_tap_set_allocator(global_State *g, lua_Alloc function, void *data)
{
    bool watched = g->allocf == allocate;
    g->allocf = function;
    g->allocd = data;
    tap_watch_allocations(g->tap.state, watched);
}
