#pragma D option quiet
/* An engine has only the probes that it has events for. */
#pragma D option zdefs
#pragma D option strsize=200
#pragma D option switchrate=20hz

/* DTrace lets no probe fire until all are attached. */
dtrace:::BEGIN
{
    printf("vmtap: ready\n");
}
