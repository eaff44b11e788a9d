/*
 * Contexts, executions and the chain of resumers.
 *
 * The running thread is LuaJIT's own cur_L. Each thread names the one that entered it: the
 * interpreter stores that in coroutine.resume, and a visit does for a call of the C API. The
 * collector keeps or clears that link, so it never dangles.
 */
#include "tap.h"

#include "lj_lex.h"
#include "lj_vm.h"

static const char engine_name[] = "luajit";

int lj_tap_open(lua_State *L)
{
    static const struct vmtap_engine engine = {.size = sizeof engine,
                                               .walk = tap_walk,
                                               .refresh = tap_refresh,
                                               .interrupt = tap_interrupt,
                                               .walker = &tap_walker,
                                               .flags = VMTAP_NO_CALL_SITES};
    Tap *tap = calloc(1, sizeof *tap);
    if (!tap)
        return 0;
    tap->g = G(L);
    tap->ticked_in = ~LJ_VMST_INTERP;
    tap->builtins = tap_builtins();
    tap_of(L) = tap;
    G(L)->tap.enter = lj_vm_resume;
    vmtap_context_new(&tap->context, VMTAP_ID(L), engine_name, &engine, 0);
    tap->heap = vmtap_counter_new(&tap->context, "heap bytes");
    vmtap_object_alloc(&tap->context, VMTAP_ID(L), VMTAP_ID(L), sizeof(GG_State), "thread");
    tap_adapt(tap);
    return 1;
}

static void end_execution(Tap *tap)
{
    if (!tap->executing)
        return;
    tap->executing = false;
    vmtap_execute_end(&tap->context, VMTAP_ID(mainthread(tap->g)), engine_name);
}

/* os.exit() can close a state from any depth. */
void lj_tap_close(lua_State *L)
{
    Tap *tap = tap_of(L);
    if (!tap)
        return;
    if (tap->g->tap.pausing)
        lj_tap_unpause(L);
    lj_tap_unwind_runs(L, tvref(L->stack));
    end_execution(tap);
    tap_refresh(&tap->context);
    vmtap_context_free(&tap->context, VMTAP_ID(L));
    tap_watch_allocations(tap, false);
}

void lj_tap_free(lua_State *L)
{
    Tap *tap = tap_of(L);
    if (!tap)
        return;
    vmtap_names_free(&tap->names);
    free(tap->recorder.sites);
    free(tap);
}

/* The host's panic function may jump out of every visit. */
void lj_tap_panic(lua_State *L)
{
    if (G(L)->tap.pausing)
        lj_tap_unpause(L);
    end_execution(tap_of(L));
}

void lj_tap_free_thread(lua_State *L)
{
    if (L->tap_runs)
        lj_tap_drop_runs(L);
    vmtap_thread_free(&tap_of(L)->context, VMTAP_ID(L));
}

/* A stay of the engine in one thread, from the C call that entered it until that call ends. */
struct visit {
    Tap *tap;
    lua_State *outer;
    bool executes;
};

static inline struct visit enter(lua_State *L)
{
    Tap *tap = tap_of(L);
    struct visit visit = {tap, NULL, !tap->executing};
    if (visit.executes) {
        vmtap_execute_begin(&tap->context, VMTAP_ID(mainthread(tap->g)), engine_name);
        if (LJ_UNLIKELY(tap_must_adapt(tap)))
            tap_adapt(tap);
    } else {
        lua_State *running = gcrefp(tap->g->cur_L, lua_State);
        visit.outer = running && running->cframe ? running : NULL;
        if (LJ_UNLIKELY(tap->g->tap.pending) && visit.outer)
            lj_tap_poll(running);
    }
    /* A thread has one stack, so a call back into a resumer hides those above it. */
    if (!L->cframe)
        L->tap_resumer = visit.outer;
    tap->executing = true;
    return visit;
}

static inline void leave(const struct visit *visit)
{
    if (visit->executes)
        end_execution(visit->tap);
    else if (visit->outer)
        setgcref(visit->tap->g->cur_L, obj2gco(visit->outer));
}

/* Until the end of the block, even if an error leaves it. */
#define VISIT(L) const struct visit visit __attribute__((cleanup(leave), unused)) = enter(L)

void lj_tap_call_(lua_State *L, TValue *base, int results)
{
    VISIT(L);
    lj_vm_call(L, base, results);
}

int lj_tap_pcall_(lua_State *L, TValue *base, int results, ptrdiff_t handler)
{
    VISIT(L);
    return lj_vm_pcall(L, base, results, handler);
}

int lj_tap_cpcall(lua_State *L, lua_CFunction function, void *data, TapProtected *run)
{
    VISIT(L);
    return lj_vm_cpcall(L, function, data, run);
}

int lj_tap_resume(lua_State *L, TValue *base, int results, ptrdiff_t handler)
{
    VISIT(L);
    return G(L)->tap.enter(L, base, results, handler);
}

struct load {
    LexState *lexer;
    TapProtected *parse;
    const char *source;
    int64_t status;
};

static void end_compile(struct load *const *load)
{
    lua_State *L = (*load)->lexer->L;
    vmtap_compile_end(&tap_of(L)->context, VMTAP_ID(L), (*load)->source, (*load)->status);
}

/* Inside the protected call, where L is the running thread. */
static TValue *parse_chunk(lua_State *L, lua_CFunction unused, void *data)
{
    struct load *load __attribute__((cleanup(end_compile))) = data;
    load->lexer->L = L;
    vmtap_compile_begin(&tap_of(L)->context, VMTAP_ID(L), load->source);
    load->parse(L, unused, load->lexer);
    load->status = 0;
    return NULL;
}

int lj_tap_load(lua_State *L, LexState *lexer, TapProtected *parse)
{
    char buffer[TAP_SOURCE_BYTES];
    struct load load = {lexer, parse, tap_source(lexer->chunkarg, buffer), LUA_ERRSYNTAX};
    lexer->tap.count = lexer->tap.field = 0;
    lexer->tap.line_start = 0;
    return lj_tap_cpcall(L, NULL, &load, parse_chunk);
}
