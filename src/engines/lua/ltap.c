/*
 * Contexts, executions and thread switches.
 *
 * Lua keeps no record of which thread runs or who resumed it, so each C call that enters another
 * thread pushes a visit. Visits live in the context and not on the C stack: an error may jump over
 * any number of them, and whoever catches it leaves them.
 */
#define LUA_CORE

#include "lprefix.h"

#include "ldo.h"
#include "lstate.h"

/* More than Lua's limit on nested C calls. A deeper visit is not reported. */
enum { MAX_VISITS = 256 };

static const char engine_name[] = "lua";
static const char dispatch[] = "luaV_execute luaD_call* luaD_pre* luaD_poscall luaD_pcall "
                               "luaD_rawrunprotected luaP_* ccall precallC moveresults f_call "
                               "resume unroll precover finishCcall "
                               "lua_callk lua_pcallk lua_resume luaT_callTM*";

__thread lua_State *luaP_running;
/* Only compared: the context may be gone. */
static __thread const void *innermost __attribute__((tls_model("initial-exec")));

void luaP_open(lua_State *L)
{
    static const struct vmtap_engine engine = {.size = sizeof engine,
                                               .walk = luaP_walk,
                                               .refresh = luaP_refresh,
                                               .locate = luaP_locate,
                                               .dispatch = dispatch};
    static luaP_Name no_names[1];
    luaP_State *tap = &G(L)->tap;
    *tap = (luaP_State){.visits = malloc(MAX_VISITS * sizeof *tap->visits),
                        .depth = 1,
                        .names = no_names,
                        .unnamed = vmtap_label_new("<C function>", NULL, 0)};
    if (tap->visits)
        tap->visits[0] = (luaP_Visit){.thread = L, .resumer = -1};
    vmtap_context_new(&tap->context, VMTAP_ID(L), engine_name, &engine, 0);
    tap->heap = vmtap_counter_new(&tap->context, "heap bytes");
    luaP_resized(L, G(L), alloc, NULL, LUA_TNIL, L, gettotalbytes(G(L)));
}

static int is_reported(const luaP_State *tap, int visit)
{
    return tap->visits && visit < MAX_VISITS && !tap->closed;
}

static void switch_to(luaP_State *tap, int visit, enum vmtap_switch reason)
{
    vmtap_thread_switch_at(&tap->context, VMTAP_ID(tap->visits[visit].thread),
                           VMTAP_ID(tap->visits[tap->current].thread), reason,
                           tap->visits[visit].native);
    tap->current = visit;
}

static int find_in_chain(const luaP_State *tap, const lua_State *L)
{
    int visit = tap->current;
    while (visit >= 0 && tap->visits[visit].thread != L)
        visit = tap->visits[visit].resumer;
    return visit;
}

void luaP_visit(lua_State *L)
{
    luaP_State *tap = &G(L)->tap;
    int index = tap->depth;
    if (is_reported(tap, index)) {
        int known = find_in_chain(tap, L);
        luaP_Visit *visit = &tap->visits[index];
        *visit = (luaP_Visit){.thread = L,
                              .resumer = tap->current,
                              .previous = tap->current,
                              .reentered = known >= 0,
                              .executes = innermost != tap,
                              .outer_thread = luaP_running,
                              .outer_context = innermost,
                              .native = VMTAP_CALLER_STACK()};
        if (visit->executes)
            vmtap_execute_begin(&tap->context, VMTAP_ID(tap->visits[tap->current].thread),
                                engine_name);
        /* A thread has one stack, so a call back into a resumer suspends those above it. */
        while (known >= 0 && tap->current != known)
            switch_to(tap, tap->visits[tap->current].resumer, VMTAP_YIELDED);
        if (known < 0)
            switch_to(tap, index, VMTAP_RESUMED);
        innermost = tap;
    }
    tap->depth++;
    luaP_running = L;
}

static void resume_up_to(luaP_State *tap, int visit)
{
    if (visit == tap->current || visit == 0)
        return;
    resume_up_to(tap, tap->visits[visit].resumer);
    switch_to(tap, visit, VMTAP_RESUMED);
}

void luaP_leaveto(lua_State *L, int depth, int status)
{
    luaP_State *tap = &G(L)->tap;
    while (tap->depth > depth) {
        int index = --tap->depth;
        luaP_running = NULL;
        if (!is_reported(tap, index))
            continue;
        const luaP_Visit *visit = &tap->visits[index];
        const lua_State *thread = visit->thread;
        int ended = thread->ci == &thread->base_ci || (thread == L && status > LUA_YIELD);
        if (visit->reentered)
            resume_up_to(tap, visit->previous);
        else
            switch_to(tap, visit->previous, ended ? VMTAP_ENDED : VMTAP_YIELDED);
        if (visit->executes)
            vmtap_execute_end(&tap->context, VMTAP_ID(tap->visits[tap->current].thread),
                              engine_name);
        luaP_running = visit->outer_thread;
        innermost = visit->outer_context;
    }
}

void luaP_call(lua_State *L, StkId func, int results, int yieldable)
{
    int depth = luaP_depth(L);
    luaP_enter(L);
    if (yieldable)
        luaD_call(L, func, results);
    else
        luaD_callnoyield(L, func, results);
    luaP_leave(L, depth, LUA_OK);
}

void luaP_centry_(lua_State *L, CallInfo *ci, lua_CFunction function)
{
    const char *label = luaP_clabel(&G(L)->tap, function);
    if (l_unlikely(label == G(L)->tap.unnamed))
        label = luaP_called(L, ci, function);
    luaP_entry(L, ci, label);
}

void luaP_unwind(lua_State *L, const CallInfo *ci)
{
    if (L->ci != ci)
        vmtap_function_unwind(luaP_context(L), VMTAP_ID(L), luaP_frame(L, ci));
}

int luaP_reset(lua_State *L)
{
    int depth = luaP_depth(L);
    luaP_enter(L);
    luaP_dropruns(L, L);
    luaP_unwind(L, &L->base_ci);
    return depth;
}

void luaP_freethread(lua_State *L, lua_State *freed)
{
    luaP_State *tap = &G(L)->tap;
    /* Only a host that jumped out of Lua behind its back leaves a visit to a dead thread. */
    for (int index = 1; index < tap->depth && is_reported(tap, index); index++) {
        if (tap->visits[index].thread == freed) {
            tap->current = tap->visits[index].previous;
            tap->depth = index;
            luaP_running = NULL;
        }
    }
    luaP_dropruns(L, freed);
    if (!tap->closed)
        vmtap_thread_free(&tap->context, VMTAP_ID(freed));
}

/* os.exit() can close a state from any depth. */
void luaP_closing(lua_State *L)
{
    const luaP_State *tap = &G(L)->tap;
    for (int visit = tap->depth - 1; visit >= 0; visit--) {
        lua_State *thread = is_reported(tap, visit) ? tap->visits[visit].thread : NULL;
        if (thread && thread->status == LUA_OK) {
            luaP_suspendruns(thread);
            luaP_dropruns(L, thread);
        }
    }
    if (L->ci != &L->base_ci) {
        luaP_leave(L, 2, LUA_OK);
        luaP_unwind(L, &L->base_ci);
        L->ci = &L->base_ci;
    }
    luaP_leave(L, 1, LUA_OK);
}

void luaP_close(lua_State *L)
{
    luaP_State *tap = &G(L)->tap;
    luaP_refresh(&tap->context);
    vmtap_context_free(&tap->context, VMTAP_ID(L));
    tap->closed = 1;
    luaP_dropruns(L, L);
    free(tap->visits);
    tap->visits = NULL;
    luaP_freenames(tap);
}
