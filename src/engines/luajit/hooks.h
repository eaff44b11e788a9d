/*
 * What the patch calls from LuaJIT's core. lj_obj.h includes it, so it names LuaJIT's types only by
 * their tags. It includes nothing of vmtap's: the core is compiled with LuaJIT's own flags.
 */
#ifndef VMT_LUAJIT_HOOKS_H
#define VMT_LUAJIT_HOOKS_H

#if !LJ_TARGET_X64 || !LJ_GC64 || !LJ_HASJIT || !LJ_HASFFI || !LJ_HASPROFILE
#error "vmtap's patch is for LuaJIT's default build on x86-64"
#endif

struct GCproto;
struct GCtrace;
struct LexState;
struct global_State;
struct jit_State;
union GCobj;
union TValue;

/* The part of global_State that the core and its traces share with the glue. */
typedef struct TapShared {
    struct Tap *state;
    /* What resumes a thread: lj_vm_resume(), until a script loads the module. */
    int (*enter)(lua_State *L, union TValue *base, int results, ptrdiff_t handler);
    union GCobj *freeing;
    volatile uint64_t pending; /* all ones while a tick waits for a poll */
    uint32_t site;             /* where the running trace last called out: see TAP_WHERE() */
    uint32_t kind;             /* the type of the next allocation, if that is an object */
    uint8_t polls;             /* every trace was compiled with polls and sites; otherwise none */
    uint8_t pausing;
    uint8_t compiling;
} TapShared;

#define TAP_WHERE(trace, site) ((uint32_t)(trace) << 16 | (site))
/* In `site`, for as long as a call through the FFI lasts. */
#define TAP_IN_FOREIGN_CALL 0x8000U

/* States, and the ways into them: context.c */

typedef union TValue *TapProtected(lua_State *L, lua_CFunction function, void *data);

/* Returns 0 without memory. */
LJ_NOAPI int lj_tap_open(lua_State *L);
/* Before the heap is torn down, and after. */
LJ_NOAPI void lj_tap_close(lua_State *L);
LJ_NOAPI void lj_tap_free(lua_State *L);
LJ_NOAPI void lj_tap_panic(lua_State *L);
LJ_NOAPI void lj_tap_free_thread(lua_State *L);
LJ_NOAPI void lj_tap_call_(lua_State *L, union TValue *base, int results);
LJ_NOAPI int lj_tap_pcall_(lua_State *L, union TValue *base, int results, ptrdiff_t handler);
LJ_NOAPI int lj_tap_cpcall(lua_State *L, lua_CFunction function, void *data, TapProtected *run);
LJ_NOAPI int lj_tap_resume(lua_State *L, union TValue *base, int results, ptrdiff_t handler);
LJ_NOAPI int lj_tap_load(lua_State *L, struct LexState *lexer, TapProtected *parse);

#define lj_tap_runs(L) LJ_LIKELY((L)->cframe &&gcref(G(L)->cur_L) == obj2gco(L))
#define lj_tap_call(L, ...)                                                                        \
    (lj_tap_runs(L) ? lj_vm_call(L, __VA_ARGS__) : lj_tap_call_(L, __VA_ARGS__))
#define lj_tap_pcall(L, ...)                                                                       \
    (lj_tap_runs(L) ? lj_vm_pcall(L, __VA_ARGS__) : lj_tap_pcall_(L, __VA_ARGS__))

/* Safe points: poll.c */

LJ_NOAPI void lj_tap_poll(lua_State *L);
/* The interpreter's. Returns whether the traces must now be flushed. */
LJ_NOAPI int lj_tap_interrupted(lua_State *L);
/* A trace's. It keeps every register. */
LJ_NOAPI void lj_tap_poll_stub(void);

/* Traces: traces.c */

LJ_NOAPI void lj_tap_trace_start(struct jit_State *J);
LJ_NOAPI void lj_tap_trace_abort(struct jit_State *J, int reason);
LJ_NOAPI void lj_tap_trace_compile(struct jit_State *J);
LJ_NOAPI void lj_tap_trace_compiled(struct jit_State *J);
LJ_NOAPI void lj_tap_trace_add(struct jit_State *J, struct GCtrace *T);
LJ_NOAPI void lj_tap_trace_remove(struct jit_State *J, struct GCtrace *T);

/* What the recorder emits, if a site ends: which, and whether a tick must be answered there. */
typedef struct TapStep {
    uint16_t site;
    uint8_t ends;
    uint8_t polls;
} TapStep;

/* For the frames that the recorder is in now. */
LJ_NOAPI TapStep lj_tap_step(struct jit_State *J);
/* The trace is about to return below its first frame, into `caller`. */
LJ_NOAPI TapStep lj_tap_step_down(struct jit_State *J, const struct GCproto *caller);
LJ_NOAPI uint16_t lj_tap_last_site(struct jit_State *J);

/* The heap: heap.c */

/* Returns L if a pause has begun. */
LJ_NOAPI lua_State *lj_tap_pause(lua_State *L, int full);
LJ_NOAPI void lj_tap_unpause(lua_State *L);
LJ_NOAPI void lj_tap_phase_(lua_State *L, const char *phase);
/* The host's allocator, in whose place global_State may hold the glue's. */
LJ_NOAPI lua_Alloc lj_tap_allocator(struct global_State *g, void **data);
LJ_NOAPI void lj_tap_set_allocator(struct global_State *g, lua_Alloc function, void *data);

static LJ_AINLINE void lj_tap_end_pause(lua_State *const *paused)
{
    if (LJ_UNLIKELY(*paused))
        lj_tap_unpause(*paused);
}

/* Until the end of the block, even if a finalizer's error leaves it. */
#define LJ_TAP_PAUSE(L, full)                                                                      \
    lua_State *tap_paused __attribute__((cleanup(lj_tap_end_pause), unused)) = lj_tap_pause(L, full)
#define lj_tap_phase(L, phase) (G(L)->tap.pausing ? lj_tap_phase_(L, phase) : (void)0)
#define lj_tap_kind(L, type) (G(L)->tap.kind = ~(type))

/* Names: names.c */

enum { TAP_TOKENS = 16 };

/* The tokens that the parser last took, among which a function's name is found. */
typedef struct TapLexer {
    unsigned count;
    unsigned field;       /* the count just after the `=` of a field in a table constructor */
    uintptr_t line_start; /* where it would be if the reader's buffer held all of the line */
    int kinds[TAP_TOKENS];
    uint64_t values[TAP_TOKENS];
} TapLexer;

typedef struct TapName {
    int column;
    char text[200];
} TapName;

#define lj_tap_token(ls)                                                                           \
    do {                                                                                           \
        unsigned at = (ls)->tap.count++ % TAP_TOKENS;                                              \
        (ls)->tap.kinds[at] = (ls)->tok;                                                           \
        (ls)->tap.values[at] = (ls)->tokval.u64;                                                   \
    } while (0)

LJ_NOAPI void lj_tap_read_name(const struct LexState *lexer, TapName *name);
/* `name` is NULL for a main chunk, and for a function that has no source. */
LJ_NOAPI void lj_tap_label(struct GCproto *proto, const TapName *name);
LJ_NOAPI void lj_tap_label_builtin(struct GCproto *proto);
LJ_NOAPI void lj_tap_free_proto(struct GCproto *proto);
/* The function on top of the stack is being stored under `key`. */
LJ_NOAPI void lj_tap_stored(lua_State *L, const char *key);
/* The FFI has looked up the symbol that the C type `type` declares. */
LJ_NOAPI void lj_tap_foreign(lua_State *L, uint32_t type, const char *name);

/* Modules: module.c */

/* package.preload is on top of the stack. */
LJ_NOAPI void lj_tap_preload(lua_State *L);
/* For the tasks that a thread is running: an error removes its frames from `top` on; it ends. */
LJ_NOAPI void lj_tap_unwind_runs(lua_State *L, union TValue *top);
LJ_NOAPI void lj_tap_drop_runs(lua_State *L);
LJ_NOAPI const char lj_tap_path[];

#endif
