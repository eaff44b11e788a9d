/* Probes are named in full: with Oracle's DTrace a pattern matches only those named elsewhere. */
#define PUSH_EVENTS vmtap$target:::function-entry, vmtap$target:::stack-frame
#define LEAVE_EVENTS vmtap$target:::function-return, vmtap$target:::function-unwind
#define CALL_EVENTS vmtap$target:::function-entry, LEAVE_EVENTS
#define FRAME_EVENTS PUSH_EVENTS, LEAVE_EVENTS
#define STACK_EVENTS FRAME_EVENTS, vmtap$target:::thread-switch
#define CONTEXT_EVENTS vmtap$target:::context-new, vmtap$target:::context-free
#define EXECUTE_EVENTS vmtap$target:::execute-begin, vmtap$target:::execute-end
#define PAUSE_EVENTS vmtap$target:::gc-begin, vmtap$target:::gc-end
#define PHASE_EVENTS vmtap$target:::gc-phase-begin, vmtap$target:::gc-phase-end

#pragma D option quiet
/* An engine has only the probes that it has events for. */
#pragma D option zdefs
#pragma D option strsize=200
#pragma D option dynvarsize=32m
#pragma D option switchrate=20hz

/* DTrace lets no probe fire until all are attached. */
dtrace:::BEGIN
{
    printf("vmtap: ready\n");
}
