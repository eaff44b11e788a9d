/* The entry point by which an engine with no site at each call publishes its stack for a moment. */
#include "runtime/context/site.h"

void vmtap_context_show_stack(struct vmtap_context *context, int shown)
{
    int saved = errno;
    vmt_state *state = context->state_;
    if (!state || !(state->engine.flags & VMTAP_NO_CALL_SITES))
        return;
    /* The site tells tracers where the stack is. It comes first, so that it replays no frames. */
    if (shown) {
        struct vmt_event_site site = {.walkable = true, .ask_tracers = true};
        vmt_site_begin(state, &site);
        vmt_site_end(state, &site);
    }
    struct vmt_pseudo *pseudo = &state->stack.pseudo;
    vmt_state_lock(state);
    if (vmt_pseudo_is_kept(pseudo) && shown) {
        vmt_pseudo_seed(pseudo, 0, 0);
    } else if (vmt_pseudo_is_kept(pseudo)) {
        vmt_pseudo_distrust(pseudo);
        vmt_pseudo_keep(pseudo, true);
        vmt_state_force_call(state);
    }
    vmt_state_unlock(state);
    errno = saved;
}
