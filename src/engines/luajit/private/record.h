/*
 * Part of lj_record.c, and seen by lj_crecord.c through the amalgamation.
 *
 * A poll is an IR_PROF that is no guard. So it has no snapshot, and never leaves the trace. Its
 * first operand is the site that begins; with a second one of 0 it only stores that.
 */

static void tap_record_site(jit_State *J)
{
    TapStep step = lj_tap_step(J);
    if (step.changes)
        emitir(IRT(IR_PROF, IRT_NIL), step.site, step.polls);
}

/* A site lies on the trace's base, so it must be answered for before the base moves. */
static void tap_record_return(jit_State *J)
{
    uint16_t site = lj_tap_step_down(J);
    emitir(IRT(IR_PROF, IRT_NIL), site, 1);
}
