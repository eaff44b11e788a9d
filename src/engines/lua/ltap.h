/*
 * What the patch calls from Lua's core. lstate.h includes it.
 *
 * A context is a global_State, a thread a lua_State and a frame a CallInfo. The main thread counts
 * as running whenever no other does, so a coroutine that the host resumes is resumed by it.
 */
#ifndef ltap_h
#define ltap_h

/* Every operand of the call sites is a register or a field; the tests audit them. */
#define VMTAP_MEMORY_OPERANDS
#define VMTAP_STATIC_TLS
#include <vmtap.h>

#include "ltaptask.h"
#include "ltapver.h"

struct CallInfo;
struct LexState;
struct Zio;

/* A stay of the engine in one thread, from the C call that entered it until that call ends. */
typedef struct luaP_Visit {
    struct vmtap_link link; /* `below` is the chain to go back to */
    lua_State *outer;       /* luaP_running before it */
} luaP_Visit;

/* The first member of global_State, so that the context's id costs no arithmetic. */
typedef struct luaP_State {
    struct vmtap_context context;
    luaP_Visit *visits, only_visit; /* the second serves without memory, and once closed */
    int depth, room;
    struct vmtap_names names;
    const char *unnamed;
    int opens_library;            /* one whose functions luaP_module() is about to name */
    struct luaP_Compile *compile; /* the innermost */
    const GCObject *freeing;
    char *moved_stack;
    int pauses;
    const char *reason;
    const char *phase;
    struct vmtap_counter *heap;
#if LUA_VERSION_NUM == 501
    const lua_State *paused; /* where the outermost pause began */
    int paused_place;
    int failed_place; /* where an error that ended that pause arose, or 0 */
    const Instruction *failed_pc;
    volatile int frames_move;
#endif
} luaP_State;

#define luaP_context(L) (&G(L)->tap.context)

/* Contexts and threads: ltap.c */

#if defined(__PIC__) && !defined(__PIE__)
LUAP_FUNC __thread lua_State *luaP_running __attribute__((tls_model("initial-exec")));
#else
LUAP_FUNC __thread lua_State *luaP_running __attribute__((tls_model("local-exec")));
#endif

LUAP_FUNC void luaP_open(lua_State *L);
LUAP_FUNC void luaP_closing(lua_State *L);
LUAP_FUNC void luaP_close(lua_State *L);
LUAP_FUNC void luaP_freethread(lua_State *L, lua_State *freed);
LUAP_FUNC void luaP_visit(luaP_State *tap, lua_State *L);
LUAP_FUNC void luaP_leaveto(lua_State *L, int depth, int status);
/* Around a resume. The first returns the complement of the depth to leave to. */
LUAP_FUNC int luaP_resuming(lua_State *L);
LUAP_FUNC int luaP_resumed(lua_State *L, int visit, int status);
LUAP_FUNC void luaP_call(lua_State *L, StkId func, int results, int yieldable);
/* Enters L and removes its frames. Returns the depth to leave to. */
LUAP_FUNC int luaP_reset(lua_State *L);
LUAP_FUNC void luaP_unwind(lua_State *L, const struct CallInfo *ci);

#define luaP_foreign(L) l_unlikely((L) != luaP_running)
#define luaP_depth(L) (G(L)->tap.depth)
#define luaP_enter(L) (luaP_foreign(L) ? luaP_visit(&G(L)->tap, L) : (void)0)
#define luaP_leave(L, to, status)                                                                  \
    (l_unlikely(luaP_depth(L) > (to)) ? luaP_leaveto(L, to, status) : (void)0)

#define luaP_thread(chain) ((lua_State *)(uintptr_t)(chain).thread)

/* Calls */

LUAP_FUNC void luaP_centry_(lua_State *L, struct CallInfo *ci, lua_CFunction function);

#define luaP_entry(L, ci, label)                                                                   \
    VMTAP_ENTRY(luaP_context(L), VMTAP_ID(L), luaP_id(ci, ci), luaP_parent(ci), label,             \
                VMTAP_CALLER_STACK())
#define luaP_return(L, ci)                                                                         \
    VMTAP_RETURN(luaP_context(L), VMTAP_ID(L), luaP_id(ci, ci), luaP_parent(ci))
/* `result` is the function's own slot. Reading it again spares a register that would hold it. */
#if VMTAP_LINKED
#define luaP_returnto(L, result)                                                                   \
    do {                                                                                           \
        luaP_return(L, (L)->ci);                                                                   \
        (result) = luaP_slot((L)->ci->func);                                                       \
    } while (0)
#else
#define luaP_returnto(L, result) luaP_return(L, (L)->ci)
#endif
/* Without the hint, clang moves the entry site off the straight path and jumps back from it. */
#ifdef __clang__
#define luaP_calltag(tag) __builtin_expect(tag, LUA_VLCL)
#else
#define luaP_calltag(tag) (tag)
#endif
#define luaP_centry(L, ci, function)                                                               \
    (l_unlikely(vmtap_entry_wanted(luaP_context(L))) ? luaP_centry_(L, ci, function) : (void)0)

/* The tasks of the module's `run`: ltaptask.c */

#define luaP_runs(L) ((L)->run)

/* The frame walker: ltapwalk.c */

LUAP_FUNC int luaP_walk(struct vmtap_context *context, struct vmtap_walk *walk);
LUAP_FUNC const struct vmtap_walker luaP_walker;

/* Lines: ltapline.c */

LUAP_FUNC void luaP_locate(struct vmtap_context *context, struct vmtap_position *position);

/* Labels and compiles: ltapname.c */

enum { LUAP_TOKENS = 16 };

/* The tokens that the parser last took, among which a function's name is found. */
typedef struct luaP_Tokens {
    unsigned count;
    unsigned field; /* the count just after the `=` of a field in a table constructor */
    size_t line_start;
    /* Copies of llex.h's Token, which is not declared yet. */
    struct {
        int kind;
        union {
            TString *text;
            lua_Integer integer;
            lua_Number number;
        } value;
    } taken[LUAP_TOKENS];
} luaP_Tokens;

typedef struct luaP_Compile {
    struct luaP_Compile *outer;
    const lua_State *thread;
    int depth;
    const char *chunkname;
    const struct Zio *input;
    char unnamed_path[LUA_IDSIZE + sizeof "#0123456789ab"]; /* empty until it is needed */
    const char *source;
    char buffer[LUA_IDSIZE];
} luaP_Compile;

#define luaP_offset(z) ((z)->filled - (z)->n)

#define luaP_token(ls)                                                                             \
    memcpy(&(ls)->tap.taken[(ls)->tap.count++ % LUAP_TOKENS], &(ls)->t, sizeof(ls)->t)

/* `ls` is NULL for a function that has no name in the source, or no source. */
LUAP_FUNC void luaP_label(lua_State *L, Proto *function, struct LexState *ls);
/* The value on top of the stack is being stored under `key`, or under the value beneath it. */
LUAP_FUNC void luaP_stored(lua_State *L, const char *key);
#define luaP_storing(L)                                                                            \
    (l_unlikely(ttisfunction(s2v(luaP_slot((L)->top) - 1))) ? luaP_storing_(L) : (void)0)
LUAP_FUNC void luaP_storing_(lua_State *L);
/* The label of a C function that runs in `ci`, which is NULL while the stack moves. */
LUAP_FUNC const char *luaP_clabel(lua_State *L, const struct CallInfo *ci, lua_CFunction function);
LUAP_FUNC void luaP_compile(lua_State *L, luaP_Compile *compile, const char *chunkname,
                            const struct Zio *input);
LUAP_FUNC void luaP_compiled(lua_State *L, const luaP_Compile *compile, int status);

/* The heap: ltapheap.c */

LUAP_FUNC void luaP_firstphase(lua_State *L);
LUAP_FUNC void luaP_gcphase(lua_State *L, const char *phase);
LUAP_FUNC void luaP_gcend(lua_State *L);
LUAP_FUNC void luaP_resized_(lua_State *L, void *old, size_t old_size, void *block, size_t size);
LUAP_FUNC void luaP_refresh(struct vmtap_context *context);

/*
 * A macro, so that among native frames the pause lies on the function that collects. An emergency
 * collection inside a finalizer is part of the pause that runs the finalizer.
 */
#define luaP_gcbegin(L, why)                                                                       \
    (G(L)->tap.pauses++ > 0 ? (void)0                                                              \
                            : (G(L)->tap.reason = (why),                                           \
                               vmtap_gc_begin(luaP_context(L), VMTAP_ID(L), 0, G(L)->tap.reason,   \
                                              gettotalbytes(G(L))),                                \
                               luaP_firstphase(L)))

/* As for a lua_Alloc, `old_size` is the type of a new object when `old` is NULL. */
#define luaP_resized(L, g, wanted, old, old_size, block, size)                                     \
    (l_unlikely(vmtap_##wanted##_wanted(&(g)->tap.context))                                        \
         ? luaP_resized_(L, old, old_size, block, size)                                            \
         : (void)0)

#if LUA_VERSION_NUM < 504
#include "ltapold.h"
#endif

#endif
