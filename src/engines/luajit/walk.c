/*
 * The frame walker, for LuaJIT's own thread, for the timer's, and as the plug-in of `vmtap stack`.
 *
 * A trace keeps the frames that it has inlined in no stack, so they come from its sites.
 * The interpreter keeps its frame in a register, so only its own thread can walk it.
 */
#include "tap.h"

/* Ends a walk of resumers that a running engine has turned into a circle. */
enum { MAX_THREADS = 100000 };

/* The results of a part of a walk. */
enum { UNKNOWN = -1, FULL = 0, MORE = 1 };

/* What the engine's own thread reads through. It is constant, so its reads compile to loads. */
static const struct vmtap_walk own_reader;
#define OWN_READER ((struct vmtap_walk *)&own_reader)

struct walker {
    struct vmtap_walk *list, *reader;
    const Tap *tap;  /* an address to read from */
    uint64_t thread; /* the one being walked */
    uint64_t mark;   /* a frame that stands for no function, to lie on the innermost; or 0 */
};

/* NOLINTNEXTLINE(bugprone-sizeof-expression): it reads pointers too */
#define READ(to, from) vmtap_walk_read(walk, &(to), (const void *)(from), sizeof(to))
#define READ_FIELD(to, type, object, field) READ(to, (uintptr_t)(object) + offsetof(type, field))

static uint32_t read_line(struct vmtap_walk *walk, uintptr_t address, uintptr_t instruction)
{
    GCproto proto;
    uint32_t line = 0;
    uintptr_t index = (instruction - address - sizeof proto) / sizeof(BCIns);
    if (!READ(proto, address) || index >= proto.sizebc || !proto_lineinfo(&proto))
        return 0;
    size_t width = proto.numline < 256 ? 1 : proto.numline < 65536 ? 2 : 4;
    const char *lines = proto_lineinfo(&proto);
    if (index > 0 && !vmtap_walk_read(walk, &line, lines + (index - 1) * width, width))
        return 0;
    return (uint32_t)proto.firstline + line;
}

static const char *read_builtin(struct vmtap_walk *walk, const Tap *tap, uint64_t id)
{
    const struct vmtap_names *builtins;
    const char *label = NULL;
    if (!READ_FIELD(builtins, Tap, tap, builtins) || !vmtap_names_read(walk, builtins, id, &label))
        return NULL;
    return label;
}

/* What the FFI calls is named by its declaration; it is the call's first argument. */
static uint64_t read_foreign(struct vmtap_walk *walk, cTValue *frame)
{
    TValue callee;
    uint16_t type;
    if (!READ(callee, frame + 1) || !tviscdata(&callee) ||
        !READ_FIELD(type, GCcdata, gcval(&callee), ctypeid))
        return 0;
    return TAP_FOREIGN(type);
}

/* Sets `proto` for a Lua function. NULL: the frame cannot be read. */
static inline const char *read_label(struct vmtap_walk *walk, const Tap *tap, cTValue *frame,
                                     const GCobj *function, uintptr_t *proto)
{
    uint8_t id;
    uint64_t key = 0;
    const char *label = NULL;
    if (!READ_FIELD(id, GCfuncC, function, ffid))
        return NULL;
    if (id == FF_LUA) {
        if (!READ_FIELD(*proto, GCfuncC, function, pc))
            return NULL;
        *proto -= sizeof(GCproto);
        return READ_FIELD(label, GCproto, *proto, tap_label) ? label : NULL;
    }
    if (id == FF_C && !READ_FIELD(key, GCfuncC, function, f))
        return NULL;
    if (id == FF_ffi_meta___call)
        key = read_foreign(walk, frame);
    if (key && !vmtap_names_read(walk, &tap->names, key, &label))
        return NULL;
    return label ? label : read_builtin(walk, tap, id);
}

static inline int add(struct walker *walker, uint64_t frame, const char *label, uint32_t line)
{
    struct vmtap_walk *walk = walker->list;
    if (!label)
        return UNKNOWN;
    if (walker->mark) {
        const char *mark = read_builtin(walker->reader, walker->tap, walker->mark);
        walker->mark = 0;
        if (!mark)
            return UNKNOWN;
        if (!vmtap_walk_add(walk, walker->thread, VMTAP_NO_FRAME, mark))
            return FULL;
    }
    return vmtap_walk_add_at(walk, walker->thread, frame, label,
                             &(struct vmtap_place){.line = line});
}

/*
 * The site of the running trace, or 0. On the engine's thread the trace has just stored it. Another
 * thread can trust that only during a pause or a foreign call.
 */
static bool read_site(struct vmtap_walk *walk, const global_State *g, const TapTrace **known,
                      uint16_t *index)
{
    uint32_t where;
    int32_t running;
    GCRef *traces;
    uintptr_t trace;
    TapTrace head;
    if (!READ(where, &g->tap.site) || !READ(running, &g->vmstate) || !READ(traces, &G2J(g)->trace))
        return false;
    uint32_t number = running > 0 ? (uint32_t)running : where >> 16;
    *index = 0;
    if (!number || !READ(trace, &traces[number]) || !trace ||
        !READ_FIELD(*known, GCtrace, trace, tap) || !*known)
        return true;
    if (!READ_FIELD(head.count, TapTrace, *known, count) ||
        !READ_FIELD(head.first, TapTrace, *known, first) ||
        !READ_FIELD(head.stays, TapTrace, *known, stays))
        return false;
    uint16_t stored = (uint16_t)(where & ~TAP_IN_FOREIGN_CALL);
    if (head.stays)
        *index = head.first;
    else if (where >> 16 == number && stored < head.count &&
             (!walk->remote || running < 0 || (where & TAP_IN_FOREIGN_CALL)))
        *index = stored;
    return true;
}

/* Sets `inlined` if the running trace's frames were known, the first of them included. */
static int walk_trace(struct walker *walker, const global_State *g, uint64_t first, bool *inlined)
{
    struct vmtap_walk *walk = walker->reader;
    const TapTrace *known = NULL;
    uint16_t index;
    uint8_t polls;
    TapSite site;
    if (!read_site(walk, g, &known, &index) || !READ(polls, &g->tap.polls))
        return UNKNOWN;
    *inlined = index != 0;
    /* The timer leaves a trace that has polls to answer for itself. */
    if (!index && walk->remote && polls && !VMTAP_IN_PLUGIN)
        return UNKNOWN;
    if (!index)
        return add(walker, VMTAP_NO_FRAME - 1, read_builtin(walk, walker->tap, TAP_INLINED_UNKNOWN),
                   0);
    for (; index; index = site.caller) {
        if (!READ(site, &known->sites[index]) || site.caller >= index)
            return UNKNOWN;
        int result = add(walker, first + site.slot, site.label, 0);
        if (result != MORE)
            return result;
    }
    return MORE;
}

/* From the frame at index `at` down. `skip` leaves that one out. */
static int walk_frames(struct walker *walker, cTValue *stack, ptrdiff_t at, bool skip)
{
    struct vmtap_walk *walk = walker->reader;
    uintptr_t pc = 0;
    while (at > LJ_FR2) {
        TValue slots[2];
        cTValue *frame = &slots[1];
        uintptr_t proto = 0;
        if (!READ(slots, stack + at - 1))
            return UNKNOWN;
        /* A thread in the function's place marks a dummy frame. */
        if (!skip && !tvisthread(&slots[0])) {
            if (!tvisfunc(&slots[0]))
                return UNKNOWN;
            const char *label = read_label(walk, walker->tap, stack + at, frame_gc(frame), &proto);
            int result =
                add(walker, (uint64_t)at, label,
                    VMTAP_IN_PLUGIN && proto ? read_line(walk, proto, pc - sizeof(BCIns)) : 0);
            if (result != MORE)
                return result;
        }
        /* A function with variable arguments has a second frame beneath its own. */
        skip = frame_isvarg(frame);
        if (frame_islua(frame)) {
            BCIns call;
            pc = (uintptr_t)frame_pc(frame);
            if (!READ(call, pc - sizeof call))
                return UNKNOWN;
            at -= 1 + LJ_FR2 + bc_a(call);
        } else {
            pc = 0;
            if (frame_delta(frame) <= 0 ||
                (VMTAP_IN_PLUGIN && frame_iscont(frame) && !READ(pc, stack + at - 2)))
                return UNKNOWN;
            at -= frame_delta(frame);
        }
    }
    return at == LJ_FR2 ? MORE : UNKNOWN;
}

/* `trace_base` is the base of the trace that the thread runs, or NULL. */
static int walk_thread(struct walker *walker, const Tap *tap, const lua_State *L,
                       cTValue *trace_base)
{
    cTValue *stack = tvref(L->stack);
    uintptr_t at = ((uintptr_t)(trace_base ? trace_base : L->base) - (uintptr_t)stack) / 8 - 1;
    bool inlined = false;
    if (at >= L->stacksize)
        return UNKNOWN;
    if ((uintptr_t)stack == tap->moved_from)
        stack = (cTValue *)tap->moved_to;
    int result = trace_base ? walk_trace(walker, tap->g, at, &inlined) : MORE;
    return result == MORE ? walk_frames(walker, stack, (ptrdiff_t)at, inlined) : result;
}

static uint64_t mark_of(int32_t state)
{
    if (state >= 0 || state == ~LJ_VMST_EXIT)
        return TAP_IN_TRACE;
    return state <= ~LJ_VMST_RECORD ? TAP_IN_RECORDER : 0;
}

/* Only a sample is marked: an allocation or a pause belongs to the function itself. */
static uint64_t choose_mark(const struct vmtap_walk *walk, const Tap *tap, int32_t state,
                            bool on_trace)
{
    if (walk->remote)
        return state >= 0 ? TAP_IN_TRACE : 0;
    if (!tap->at_safe_point || tap->g->tap.pausing || tap->g->tap.compiling)
        return 0;
    return on_trace ? TAP_IN_TRACE : mark_of(__atomic_load_n(&tap->ticked_in, __ATOMIC_RELAXED));
}

/* After a hook the VM's state says C while the interpreter runs, so the frame must agree. */
static bool has_stored_base(struct vmtap_walk *walk, const lua_State *L, int32_t state)
{
    TValue function;
    uint8_t id;
    if (state != ~LJ_VMST_C)
        return state != ~LJ_VMST_INTERP && state != ~LJ_VMST_EXIT;
    return READ(function, L->base - 2) && tvisgcv(&function) &&
           READ_FIELD(id, GCfuncC, gcval(&function), ffid) && id != FF_LUA;
}

static int walk_chain(struct vmtap_walk *list, struct vmtap_walk *walk, const Tap *address,
                      const Tap *tap)
{
    struct walker walker = {.list = list, .reader = walk, .tap = address, .thread = list->thread};
    const global_State *g = tap->g;
    uint64_t running;
    cTValue *trace_base;
    int32_t state;
    lua_State L;
    if (!READ(running, &g->cur_L) || !READ(trace_base, &g->jit_base) || !READ(state, &g->vmstate))
        return UNKNOWN;
    if (list->thread)
        return READ(L, list->thread)
                   ? walk_thread(&walker, tap, &L, list->thread == running ? trace_base : NULL)
                   : UNKNOWN;
    if (!tap->executing)
        return MORE;
    /* A C function that has yielded is polled when its thread no longer has a C frame. */
    if (!running || !READ(L, running) || (!L.cframe && !tap->at_safe_point))
        return UNKNOWN;
    walker.thread = running;
    walker.mark = choose_mark(walk, tap, state, trace_base);
    int result;
    if (!walk->remote || (state >= 0 && trace_base) ||
        (state < 0 && has_stored_base(walk, &L, state)))
        result = walk_thread(&walker, tap, &L, trace_base);
    else if (VMTAP_IN_PLUGIN)
        result = add(&walker, VMTAP_NO_FRAME, read_builtin(walk, address, TAP_IN_REGISTER), 0);
    else
        result = UNKNOWN;
    for (int threads = 0; result == MORE && L.tap_resumer; threads++) {
        walker.thread = VMTAP_ID(L.tap_resumer);
        result = threads < MAX_THREADS && READ(L, walker.thread)
                     ? walk_thread(&walker, tap, &L, NULL)
                     : UNKNOWN;
    }
    return result;
}

/* Each step of the collector takes three of these. */
__attribute__((flatten)) static int walk_own_chain(struct vmtap_walk *list, const Tap *tap)
{
    return walk_chain(list, OWN_READER, tap, tap);
}

int tap_walk(struct vmtap_context *context, struct vmtap_walk *walk)
{
    const Tap *tap = (const Tap *)context;
    Tap copy;
    int result = UNKNOWN;
    if (!VMTAP_IN_PLUGIN && !walk->remote)
        result = walk_own_chain(walk, tap);
    else if (READ(copy, tap))
        result = walk_chain(walk, walk, tap, &copy);
    return result == UNKNOWN ? -1 : 0;
}

const struct vmtap_walker tap_walker = {
    .version = VMTAP_WALKER_VERSION,
    .name = "luajit",
    .layout =
        VMTAP_LAYOUT(sizeof(Tap), sizeof(GG_State), sizeof(global_State), sizeof(lua_State),
                     sizeof(GCproto), sizeof(GCtrace), sizeof(TapTrace), offsetof(jit_State, trace),
                     offsetof(global_State, jit_base), FF_ffi_meta___call),
    .walk = tap_walk};
VMTAP_EXPORT_WALKER(tap_walker);

#if !VMTAP_IN_PLUGIN

__attribute__((flatten)) const char *tap_frame_label(const Tap *tap, cTValue *frame)
{
    uintptr_t proto;
    return read_label(OWN_READER, tap, frame, frame_gc(frame), &proto);
}

uint32_t tap_line(const GCproto *proto, const BCIns *instruction)
{
    return read_line(OWN_READER, (uintptr_t)proto, (uintptr_t)instruction);
}

#endif
