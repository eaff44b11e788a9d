/*
 * Part of lj_asm.c: the machine code of polls and sites. LuaJIT assembles backwards.
 *
 * A trace stores its site only where it calls out, so a poll that finds no tick is a test and a
 * branch, which the CPU fuses.
 */

static void asm_ir(ASMState *as, IRIns *ir);

static void tap_asm_store(ASMState *as, uint32_t *place, uint32_t value)
{
    checkmclim(as);
    emit_movmroi(as, RID_DISPATCH, (int32_t)dispofs(as, place), (int32_t)value);
}

/* Out of line, among the exit stubs: a store, a call, and a jump to what was assembled last. */
static MCode *tap_asm_detour(ASMState *as, uint16_t site)
{
    /* LuaJIT writes an opcode as a whole word, which reaches below the instruction. */
    enum { SLACK = 4, STORE = 11, BRANCH = 5 };
    MCode *back = as->mcp;
    MCode *end = as->mcbot + SLACK + STORE + 2 * BRANCH;
    if (end + MCLIM_REDZONE >= back)
        asm_mclimit(as);
    as->mcp = end;
    emit_jmp(as, back);
    emit_call(as, lj_tap_poll_stub);
    emit_i32(as, (int32_t)TAP_WHERE(as->T->traceno, site));
    emit_opgl(as, XO_MOVmi, 0, tap.site);
    MCode *detour = as->mcp;
    lj_mcode_commitbot(as->J, end);
    as->mcbot = end;
    as->mclim = end + MCLIM_REDZONE;
    as->mcp = back;
    return detour;
}

static void tap_asm_prof(ASMState *as, IRIns *ir)
{
    if (irt_isguard(ir->t)) {
        asm_prof(as, ir);
    } else if (ir->op2) {
        emit_jcc(as, CC_NE, tap_asm_detour(as, ir->op1));
        /* Any register that is never 0 will do. */
        emit_opgl(as, XO_TEST, RID_DISPATCH | REX_64, tap.pending);
    }
}

static int tap_may_allocate(const IRIns *ir)
{
    switch (ir->o) {
    case IR_BUFHDR:
    case IR_BUFPUT:
    case IR_NEWREF:
    case IR_SNEW:
    case IR_TOSTR:
    case IR_CNEWI:
        return 1;
    default:
        return irm_kind(lj_ir_mode[ir->o]) == IRM_A || (ir->o >= IR_CALLN && ir->o <= IR_CALLXS);
    }
}

static uint16_t tap_site_of(ASMState *as, const IRIns *ir)
{
    for (; ir < IR(as->orignins); ir++)
        if (ir->o == IR_PROF && !irt_isguard(ir->t))
            return ir->op1;
    return lj_tap_last_site(as->J);
}

static void tap_asm_ir(ASMState *as, IRIns *ir)
{
    TapShared *tap = &J2G(as->J)->tap;
    uint32_t foreign = ir->o == IR_CALLXS ? TAP_IN_FOREIGN_CALL : 0;
    if (foreign) {
        tap_asm_store(as, &tap->site, 0);
        checkmclim(as);
    }
    asm_ir(as, ir);
    if (tap_may_allocate(ir))
        tap_asm_store(as, &tap->site, TAP_WHERE(as->T->traceno, tap_site_of(as, ir)) | foreign);
    /* No function of the core's lies in between that could tell this kind. */
    if (ir->o == IR_CNEW || ir->o == IR_CNEWI)
        tap_asm_store(as, &tap->kind, ~LJ_TCDATA);
}
