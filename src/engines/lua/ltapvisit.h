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

/* Inline, as a host may call a tiny function, or switch coroutines, millions of times a second. */
VMTAP_INLINE_ void luaP_visit(luaP_State *tap, lua_State *L)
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
        luaP_transfer(tap, chain);
    else
        vmtap_thread_resume_at(context, VMTAP_ID(L), &visit->link, VMTAP_CALLER_STACK());
}

/* Ends the innermost. `status` is that of L. */
VMTAP_INLINE_ void luaP_unvisit(luaP_State *tap, const lua_State *L, int status)
{
    struct vmtap_context *context = &tap->context;
    int index = --tap->depth;
    if (l_unlikely(index >= tap->room)) {
        luaP_running = NULL;
        return;
    }
    const luaP_Visit *visit = &tap->visits[index];
    if (context->chain.link == &visit->link) {
        const lua_State *thread = luaP_thread(context->chain);
        int ended =
            thread->ci == luaP_bottom(thread, thread) || (thread == L && status > LUA_YIELD);
        vmtap_thread_yield(context, ended ? VMTAP_ENDED : VMTAP_YIELDED);
    } else if (l_unlikely(context->chain.link != visit->link.below.link)) {
        luaP_transfer(tap, visit->link.below);
    }
    luaP_running = visit->outer;
    if (visit->outer != luaP_thread(context->chain))
        vmtap_execute_end(context, context->chain.thread, "lua");
}

#endif
