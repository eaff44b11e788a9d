/*
 * flow: each call and return as it happens, indented by depth.
 *
 * Usage:   dtrace -s flow.d -p PID     or -c COMMAND
 * Prints:  microseconds since the start, the OS thread, and -> for a call, <- for a return, or == for
 *          where an error or a switch of threads goes on. DTrace prints one CPU's lines at a time:
 *          `sort -sn` puts them in order.
 * Cost:    a trap and a line for each call and each return
 */
#include "include/options.d"
#include "include/rebuild.d"

#pragma D option bufsize=16m

uint64_t origin;
this string arrow;

dtrace:::BEGIN
{
    origin = timestamp;
}

CALL_EVENTS, vmtap$target:::thread-switch
{
    this->arrow = "==";
    this->shown = (this->links ? beneath[this->context, this->links] : 0) + this->depth;
}

vmtap$target:::function-entry
{
    this->arrow = "->";
}

vmtap$target:::function-return
{
    this->arrow = "<-";
    this->node = this->depth > CAP ? this->node : this->left;
    this->shown += this->depth <= CAP;
}

CALL_EVENTS, vmtap$target:::thread-switch
/!stopped/
{
    this->label = this->node < 0 ? "[cut]" : this->node == 0 ? "[unknown]" :
        this->node == 1 ? "[no function]" : labels[this->context, this->node];
    this->shown = this->shown > 64 ? 64 : this->shown ? this->shown - 1 : 0;
    printf("%10d %7d %*s %S\n", (timestamp - origin) / 1000, tid, (int)(2 * this->shown + 2),
        this->arrow, this->label);
}
