/*
 * Executions and thread switches. The end of lstate.h includes it.
 *
 * Lua keeps no record of which thread runs or who resumed it, so each C call that enters another
 * thread pushes a visit. Visits live in the context and not on the C stack: an error may jump over
 * any number of them, and whoever catches it leaves them. A visit begins an execution unless it
 * comes from the context's own running thread. A thread has one stack, so a call back into a
 * resumer suspends those above it.
 */
#ifndef ltapvisit_h
#define ltapvisit_h

/*
 * A host may call a tiny function, or switch coroutines, millions of times a second. These do
 * inline what luaP_visit() and luaP_leaveto() would in those two cases.
 */

/* What luaP_begincall() returns if it was inline. Otherwise that is the depth to leave to. */
enum { LUAP_INLINE = -1 };

/* For a protected call. While there is no visit, the first one is filled in for this case. */
VMTAP_INLINE_ int luaP_begincall(luaP_State *tap, lua_State *L)
{
    int depth = tap->depth;
    if (luaP_running || depth != 0 || luaP_thread(tap->context.chain) != L) {
        luaP_enter(L);
        return depth;
    }
    tap->depth = 1;
    luaP_running = L;
    vmtap_execute_begin(&tap->context, VMTAP_ID(L), "lua");
    return LUAP_INLINE;
}

VMTAP_INLINE_ void luaP_endcall(luaP_State *tap, lua_State *L, int depth)
{
    if (depth != LUAP_INLINE) {
        luaP_leave(L, depth, LUA_OK);
        return;
    }
    tap->depth = 0;
    luaP_running = NULL;
    vmtap_execute_end(&tap->context, VMTAP_ID(L), "lua");
}

/*
 * Returns the new depth if it was inline, and otherwise what luaP_resuming() does. A thread that
 * has yielded is not in the chain.
 */
VMTAP_INLINE_ int luaP_beginresume(luaP_State *tap, lua_State *L)
{
    struct vmtap_chain *chain = &tap->context.chain;
    lua_State *outer = luaP_running;
    int depth = tap->depth;
    if (l_unlikely(outer != luaP_thread(*chain)) || l_unlikely(L->status != LUA_YIELD) ||
        l_unlikely(depth >= tap->room) || l_unlikely(luaP_runs(L) != NULL) ||
        l_unlikely(vmtap_switch_wanted(&tap->context)))
        return luaP_resuming(L);
    luaP_Visit *visit = &tap->visits[(unsigned)depth];
    *visit = (luaP_Visit){{{VMTAP_ID(outer), chain->link}, VMTAP_CALLER_STACK()}, outer};
    *chain = (struct vmtap_chain){VMTAP_ID(L), &visit->link};
    luaP_running = L;
    return tap->depth = depth + 1;
}

/* Returns `status`, so that no register is saved for it. */
VMTAP_INLINE_ int luaP_endresume(luaP_State *tap, lua_State *L, int visit, int status)
{
    struct vmtap_chain *chain = &tap->context.chain;
    if (l_unlikely(status != LUA_YIELD) || l_unlikely(tap->depth != visit) ||
        l_unlikely(luaP_runs(L) != NULL) || l_unlikely(vmtap_switch_wanted(&tap->context)))
        return luaP_resumed(L, visit, status);
    luaP_running = luaP_thread(chain->link->below);
    *chain = chain->link->below;
    tap->depth--;
    return status;
}

#endif
