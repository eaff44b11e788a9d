/* What only the patches of 5.1 and 5.3 call. ltap.h includes it. */
#ifndef ltapold_h
#define ltapold_h

/*
 * A tail call pushes a frame, and then moves it down over its caller's, which is when it is
 * reported. A call hook runs before that, so the frame on top is reported as the hook's.
 */
LUAP_FUNC int luaP_pretailcall(lua_State *L, StkId func, int results);
LUAP_FUNC void luaP_tailhook(lua_State *L, int enters);
#define luaP_callhook(L, tail, call)                                                               \
    ((tail) ? (luaP_tailhook(L, 1), call, luaP_tailhook(L, 0)) : (call))

/* luaM_realloc_() with and without its report. */
LUAP_FUNC void *luaP_realloc(lua_State *L, void *old, size_t old_size, size_t size);
LUAP_FUNC void *luaP_quietrealloc(lua_State *L, void *old, size_t old_size, size_t size);
#define luaP_moved(L, old, old_count, array, count)                                                \
    luaP_resized(L, G(L), objects, old, (old_count) * sizeof *(array), array,                      \
                 (count) * sizeof *(array))

#if LUA_VERSION_NUM == 501

/* As in later versions, the call that the host may make into any thread. */
#define luaD_callnoyield(L, func, results)                                                         \
    (luaP_foreign(L) ? luaP_call(L, func, results, 0) : luaD_call(L, func, results))

/* Out of line: a whole site in the interpreter's loop costs it registers at every instruction. */
#define luaP_tailentry(L)                                                                          \
    (l_unlikely(vmtap_entry_wanted(luaP_context(L))) ? luaP_tailentry_(L) : (void)0)
LUAP_FUNC void luaP_tailentry_(lua_State *L);

/* luaM_malloc() for an object, whose type 5.1 does not tell its allocator. */
LUAP_FUNC void *luaP_new(lua_State *L, int type, size_t size);

/* Gives ids to the thread's CallInfos from `first` on. */
LUAP_FUNC void luaP_numberframes(lua_State *L, int first);
#define luaP_movingframes(L, moving) (G(L)->tap.frames_move = (moving))

#define luaP_callerplace(L) ((L)->ci - 1 - (L)->base_ci)

/* An error, such as a finalizer's, can jump out of the collector. Whoever catches it calls this. */
#define luaP_gcleave(L, to) (l_unlikely(G(L)->tap.pauses > (to)) ? luaP_gcleaveto(L, to) : (void)0)
LUAP_FUNC void luaP_gcleaveto(lua_State *L, int pauses);
/* A coroutine that dies of such an error gets its frames back, for a traceback. */
LUAP_FUNC void luaP_died(lua_State *L);

#endif

#endif
