/* Tells the engines that have no site at each call of a tick. */
#ifndef VMT_RUNTIME_CONTEXT_INTERRUPT_H
#define VMT_RUNTIME_CONTEXT_INTERRUPT_H

/* Under the registry's lock, after the words have ticked. */
void vmt_interrupt_engines(void);

#endif
