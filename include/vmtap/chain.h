/*
 * The resumer chain: a running thread, and the threads that wait for it.
 *
 * A context keeps its own, as `chain`, for an engine that switches by vmtap_thread_resume(),
 * vmtap_thread_yield() and vmtap_thread_transfer(). A chain is a value: a fiber that transfers away
 * saves the context's, and a new fiber's is {its id, NULL}.
 */
#ifndef VMTAP_CHAIN_H
#define VMTAP_CHAIN_H

#include <vmtap/base.h>

struct vmtap_chain {
    uint64_t thread;
    struct vmtap_link *link; /* NULL if nobody resumed it */
};

/* The engine gives the room, which must not move or go until the thread has yielded. */
struct vmtap_link {
    struct vmtap_chain below;
    uint64_t native; /* as for vmtap_thread_switch_at() */
};

VMTAP_STATIC_ size_t vmtap_chain_links_(struct vmtap_chain chain)
{
    size_t links = 0;
    for (; chain.link; chain = chain.link->below)
        links++;
    return links;
}

VMTAP_STATIC_ struct vmtap_chain vmtap_chain_without_(struct vmtap_chain chain, size_t links)
{
    for (; links > 0 && chain.link; links--)
        chain = chain.link->below;
    return chain;
}

#endif
