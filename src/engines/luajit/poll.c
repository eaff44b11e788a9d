/*
 * Safe points. A tick must be answered while the function that it found still runs:
 *
 *   the interpreter   traps at its next instruction, through the dispatch table
 *   a C function      polls as it returns, in a wrapper
 *   a trace           polls wherever its function changes, and stays on trace (private/record.h)
 *
 * None of these is in place while nobody listens. They leave the hook mask alone, so hooks and
 * jit.p go on working.
 */
#include "tap.h"

#include "lj_vm.h"

/* A pause between two recordings does not make the JIT compile everything twice more. */
enum { LINGER_SECONDS = 2 };

/*
 * Any thread may do this at any time. Each entry is then either right for the VM's mode or the
 * trap, and the trap writes the whole table anew.
 */
static void trap_interpreter(global_State *g)
{
    ASMFunction *table = G2GG(g)->dispatch;
    for (size_t op = 0; op < GG_LEN_SDISP; op++)
        __atomic_store_n(&table[op], lj_vm_profhook, __ATOMIC_RELAXED);
}

void tap_interrupt(struct vmtap_context *context)
{
    Tap *tap = (Tap *)context;
    __atomic_store_n(&tap->ticked_in, tap->g->vmstate, __ATOMIC_RELAXED);
    tap->g->tap.pending = UINT64_MAX;
    trap_interpreter(tap->g);
}

void lj_tap_poll(lua_State *L)
{
    Tap *tap = tap_of(L);
    tap->g->tap.pending = 0;
    tap->at_safe_point = true;
    vmtap_poll(&tap->context, VMTAP_ID(L));
    tap->at_safe_point = false;
    __atomic_store_n(&tap->ticked_in, ~LJ_VMST_INTERP, __ATOMIC_RELAXED);
}

static int call_c_function(lua_State *L, lua_CFunction function)
{
    int results = function(L);
    if (LJ_UNLIKELY(G(L)->tap.pending)) {
        setgcref(G(L)->cur_L, obj2gco(L));
        lj_tap_poll(L);
    }
    return results;
}

/* A wrapper of the host's own, from LUAJIT_MODE_WRAPCFUNC, stays. */
static void wrap_c_functions(global_State *g, bool wrap)
{
    lua_CFunction wrapper = (lua_CFunction)(void (*)(void))call_c_function;
    if (g->wrapf != wrapper && bc_op(g->bc_cfunc_ext) == BC_FUNCCW) {
        setbc_op(&g->bc_cfunc_int, BC_FUNCC);
        return;
    }
    g->wrapf = wrapper;
    setbc_op(&g->bc_cfunc_int, wrap ? BC_FUNCCW : BC_FUNCC);
    setbc_op(&g->bc_cfunc_ext, wrap ? BC_FUNCCW : BC_FUNCC);
}

static void follow_listeners(Tap *tap)
{
    bool objects = vmtap_objects_wanted(&tap->context);
    tap_watch_allocations(tap, objects);
    if (objects || vmtap_frames_wanted(&tap->context)) {
        tap->adapted = true;
        tap->left_at = 0;
    } else if (tap->adapted && !tap->left_at) {
        tap->left_at = time(NULL);
    } else if (tap->adapted) {
        tap->adapted = (uint64_t)(time(NULL) - tap->left_at) < LINGER_SECONDS;
    }
    wrap_c_functions(tap->g, tap->adapted);
}

/* Traces can be flushed only from the interpreter. */
void tap_adapt(Tap *tap)
{
    follow_listeners(tap);
    if (tap->g->tap.polls != tap->adapted)
        trap_interpreter(tap->g);
}

int lj_tap_interrupted(lua_State *L)
{
    Tap *tap = tap_of(L);
    global_State *g = G(L);
    setgcref(g->cur_L, obj2gco(L));
    lj_tap_poll(L);
    follow_listeners(tap);
    if (g->tap.polls == tap->adapted || G2J(g)->state != LJ_TRACE_IDLE ||
        (g->hookmask & (HOOK_GC | HOOK_VMEVENT)))
        return 0;
    g->tap.polls = tap->adapted;
    g->tap.site = 0;
    return 1;
}

__attribute__((used)) static void poll_on_trace(char *dispatch) __asm__("tap_poll_on_trace");

static void poll_on_trace(char *dispatch)
{
    lj_tap_poll(gcrefp(((global_State *)(dispatch + GG_DISP2G))->cur_L, lua_State));
}

/* A trace keeps the dispatch table in r14, uses SSE only, and has nothing below its stack pointer.
 */
__asm__(".pushsection .text\n"
        ".globl lj_tap_poll_stub\n"
        ".hidden lj_tap_poll_stub\n"
        ".type lj_tap_poll_stub, @function\n"
        "lj_tap_poll_stub:\n"
        ".irp name, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11, rbp\n"
        "    push %\\name\n"
        ".endr\n"
        "    mov %rsp, %rbp\n"
        "    sub $256, %rsp\n"
        "    and $-16, %rsp\n"
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
        "    movaps %xmm\\n, 16 * \\n(%rsp)\n"
        ".endr\n"
        "    mov %r14, %rdi\n"
        "    call tap_poll_on_trace\n"
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
        "    movaps 16 * \\n(%rsp), %xmm\\n\n"
        ".endr\n"
        "    mov %rbp, %rsp\n"
        ".irp name, rbp, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax\n"
        "    pop %\\name\n"
        ".endr\n"
        "    ret\n"
        ".size lj_tap_poll_stub, . - lj_tap_poll_stub\n"
        ".popsection");
