/* A context from its making to its end, and the visits that need not be inline. */
#define LUA_CORE

#include "lprefix.h"

#include "ldo.h"
#include "lstate.h"

/* More than Lua's limit on nested C calls. A deeper visit is not reported. */
enum { MAX_VISITS = 256 };

static const char dispatch[] = "luaV_execute luaD_call* luaD_pre* luaD_poscall luaD_pcall "
                               "luaD_rawrunprotected luaP_* ccall precallC moveresults f_call "
                               "resume unroll precover finishCcall precall callTM* "
                               "lua_callk lua_pcallk lua_resume luaT_callTM*";

__thread lua_State *luaP_running;

void luaP_open(lua_State *L)
{
    static const struct vmtap_engine engine = {.size = sizeof engine,
                                               .walk = luaP_walk,
                                               .refresh = luaP_refresh,
                                               .locate = luaP_locate,
                                               .dispatch = dispatch,
                                               .flags = VMTAP_PUSHES_FIRST,
                                               .walker = &luaP_walker};
    luaP_State *tap = &G(L)->tap;
    *tap = (luaP_State){.visits = malloc(MAX_VISITS * sizeof *tap->visits),
                        .unnamed = vmtap_label_new("<C function>", NULL, 0)};
    tap->room = tap->visits ? MAX_VISITS : 1;
    if (!tap->visits)
        tap->visits = &tap->only_visit;
    *tap->visits = (luaP_Visit){.link.below.thread = VMTAP_ID(L)};
    vmtap_context_new(&tap->context, VMTAP_ID(L), "lua", &engine, 0);
    tap->heap = vmtap_counter_new(&tap->context, "heap bytes");
    luaP_resized(L, G(L), alloc, NULL, LUA_TNIL, L, gettotalbytes(G(L)));
}

void luaP_visit(luaP_State *tap, lua_State *L)
{
    struct vmtap_context *context = &tap->context;
    lua_State *outer = luaP_running;
    int index = tap->depth++;
    luaP_running = L;
    if (l_unlikely(index >= tap->room))
        return;
    luaP_Visit *visit = &tap->visits[index];
    visit->outer = outer;
    if (outer != luaP_thread(context->chain))
        vmtap_execute_begin(context, context->chain.thread, "lua");
    struct vmtap_chain chain = context->chain;
    visit->link.below = chain;
    if (luaP_thread(chain) == L)
        return;
    while (chain.link && luaP_thread(chain = chain.link->below) != L)
        ;
    if (l_unlikely(luaP_thread(chain) == L))
        vmtap_thread_transfer(context, chain);
    else
        vmtap_thread_resume_at(context, VMTAP_ID(L), &visit->link, VMTAP_CALLER_STACK());
}

/* Ends the innermost. `status` is that of L. */
static void unvisit(luaP_State *tap, const lua_State *L, int status)
{
    struct vmtap_context *context = &tap->context;
    int index = --tap->depth;
    if (l_unlikely(index >= tap->room)) {
        luaP_running = NULL;
        return;
    }
    luaP_Visit *visit = &tap->visits[index];
    if (context->chain.link == &visit->link) {
        const lua_State *thread = luaP_thread(context->chain);
        int ended =
            thread->ci == luaP_bottom(thread, thread) || (thread == L && status > LUA_YIELD);
        vmtap_thread_yield(context, ended ? VMTAP_ENDED : VMTAP_YIELDED);
    } else if (l_unlikely(context->chain.link != visit->link.below.link)) {
        vmtap_thread_transfer(context, visit->link.below);
    }
    luaP_running = visit->outer;
    visit->outer = NULL;
    if (luaP_running != luaP_thread(context->chain))
        vmtap_execute_end(context, context->chain.thread, "lua");
}

void luaP_leaveto(lua_State *L, int depth, int status)
{
    while (luaP_depth(L) > depth)
        unvisit(&G(L)->tap, L, status);
}

int luaP_resuming(lua_State *L)
{
    int depth = luaP_depth(L);
    luaP_enter(L);
    if (luaP_runs(L))
        luaP_continueruns(L);
    return ~depth;
}

/* A yield may have jumped over visits, and luaP_freethread() may have dropped this one. */
int luaP_resumed(lua_State *L, int visit, int status)
{
    int depth = visit < 0 ? ~visit : visit - 1;
    luaP_leave(L, depth + 1, LUA_OK);
    if (luaP_runs(L))
        luaP_suspendruns(L);
    luaP_leave(L, depth, status);
    return status;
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
    const char *label = vmtap_names_find(&G(L)->tap.names, VMTAP_ID(function));
    if (l_unlikely(!label))
        label = luaP_clabel(L, ci, function);
    luaP_entry(L, ci, label);
}

void luaP_unwind(lua_State *L, const CallInfo *ci)
{
    if (L->ci != ci)
        vmtap_function_unwind(luaP_context(L), VMTAP_ID(L), luaP_frame(L, ci));
#if LUA_VERSION_NUM == 501
    /* Events follow before Lua takes the frames off, and the walker must not list them. */
    L->savedpc = luaP_savedpc(L, ci, ci);
    L->ci = (CallInfo *)ci;
    G(L)->tap.failed_place = 0;
    luaP_movingframes(L, 0); /* the error may be that they could not */
    luaP_unwindruns(L, ci - L->base_ci);
#endif
}

int luaP_reset(lua_State *L)
{
    int depth = luaP_depth(L);
    luaP_enter(L);
    /* From 5.5 a coroutine can close itself, even in a run or in the reader of a chunk. */
    if (L->status == LUA_OK)
        luaP_suspendruns(L);
    luaP_dropruns(L, L);
    for (luaP_State *tap = &G(L)->tap; tap->compile && tap->compile->thread == L;)
        tap->compile = tap->compile->outer;
    luaP_unwind(L, luaP_bottom(L, L));
    return depth;
}

/* The thread that visit `index` entered. */
static lua_State *visited(const luaP_State *tap, int index)
{
    int is_last = index + 1 == tap->depth || index + 1 == tap->room;
    return luaP_thread(is_last ? tap->context.chain : tap->visits[index + 1].link.below);
}

void luaP_freethread(lua_State *L, lua_State *freed)
{
    luaP_State *tap = &G(L)->tap;
    /* Only a host that jumped out of Lua behind its back leaves a visit to a dead thread. */
    for (int index = 0; index < tap->depth && index < tap->room; index++) {
        if (visited(tap, index) == freed) {
            tap->context.chain = tap->visits[index].link.below;
            tap->depth = index;
            luaP_running = NULL;
        }
    }
    luaP_dropruns(L, freed);
    vmtap_thread_free(&tap->context, VMTAP_ID(freed));
}

/* os.exit() can close a state from any depth. */
void luaP_closing(lua_State *L)
{
    const luaP_State *tap = &G(L)->tap;
    for (int index = tap->depth - 1; index >= -1; index--) {
        lua_State *thread = index < 0 ? L : index < tap->room ? visited(tap, index) : NULL;
        if (thread && thread->status == LUA_OK) {
            luaP_suspendruns(thread);
            luaP_dropruns(L, thread);
        }
    }
    if (L->ci != luaP_bottom(L, L)) {
        luaP_leave(L, 1, LUA_OK);
        luaP_unwind(L, luaP_bottom(L, L));
        L->ci = luaP_bottom(L, L);
    }
    luaP_leave(L, 0, LUA_OK);
}

void luaP_close(lua_State *L)
{
    luaP_State *tap = &G(L)->tap;
    luaP_refresh(&tap->context);
    vmtap_context_free(&tap->context, VMTAP_ID(L));
    luaP_dropruns(L, L);
    if (tap->room > 1)
        free(tap->visits);
    tap->visits = &tap->only_visit;
    tap->room = 0;
    vmtap_names_free(&tap->names);
    vmtap_label_free(tap->unnamed);
}
