/*
 * Part of lj_record.c, and seen by lj_crecord.c through the amalgamation.
 *
 * An IR_PROF that is no guard ends the site of its first operand. If its second is 1, it polls. It
 * has no snapshot, and never leaves the trace.
 */

static void tap_record_step(jit_State *J, TapStep step)
{
    if (step.ends)
        emitir(IRT(IR_PROF, IRT_NIL), step.site, step.polls);
}

#define tap_record_site(J) tap_record_step(J, lj_tap_step(J))
/* A site lies on the trace's base, so it ends before the base moves. */
#define tap_record_return(J, caller) tap_record_step(J, lj_tap_step_down(J, caller))
