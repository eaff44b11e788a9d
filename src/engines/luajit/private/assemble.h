/* Part of lj_asm.c: the machine code of polls and sites. LuaJIT assembles backwards. */

static void tap_asm_site(ASMState *as, uint16_t site)
{
    emit_i32(as, (int32_t)((uint32_t)as->T->traceno << 16 | site));
    emit_opgl(as, XO_MOVmi, 0, tap.site);
}

/* Out of line, among the exit stubs: a call, and a jump back to what was assembled last. */
static MCode *tap_asm_detour(ASMState *as)
{
    enum { BRANCH = 5 };
    MCode *call = as->mcbot;
    MCode *jump = call + BRANCH;
    MCode *end = jump + BRANCH;
    if (end + MCLIM_REDZONE >= as->mcp)
        asm_mclimit(as);
    *call = XI_CALL;
    *(int32_t *)(call + 1) = jmprel(as->J, jump, (MCode *)(void *)lj_tap_poll_stub);
    *jump = XI_JMP;
    *(int32_t *)(jump + 1) = jmprel(as->J, end, as->mcp);
    lj_mcode_commitbot(as->J, end);
    as->mcbot = end;
    as->mclim = end + MCLIM_REDZONE;
    return call;
}

static void tap_asm_prof(ASMState *as, IRIns *ir)
{
    if (irt_isguard(ir->t)) {
        asm_prof(as, ir);
        return;
    }
    tap_asm_site(as, ir->op1);
    if (ir->op2) {
        emit_jcc(as, CC_NE, tap_asm_detour(as));
        emit_i8(as, 1);
        emit_opgl(as, XO_GROUP3b, XOg_TEST, tap.pending);
    }
}

/* Before the collector's check, which is the first thing in a trace that can walk the stack. */
static void tap_asm_head(ASMState *as)
{
    if (J2G(as->J)->tap.polls) {
        tap_asm_site(as, lj_tap_first_site(as->J));
        checkmclim(as);
    }
}

/* A trace allocates C data with no function of the core's in between that could tell its kind. */
static void tap_asm_cdata(ASMState *as)
{
    if (J2G(as->J)->tap.polls) {
        checkmclim(as);
        emit_i32(as, ~LJ_TCDATA);
        emit_opgl(as, XO_MOVmi, 0, tap.kind);
    }
}
