/*
 * gc: how long the collector pauses the program, and time by phase and zone.
 *
 * Usage:   dtrace -s gc.d -p PID     or -c COMMAND
 * Prints:  by reason @pauses, @pause_ns and @pause_max_ns; the histogram @pause_us[LOWER BOUND];
 *          and @phases and @phase_ns by [ZONE, PHASE]. Pauses that overlap count as one.
 * Cost:    a trap at each end of a pause and of a phase
 */
#include "include/options.d"

/* By context, and then by zone and phase. */
long long open[long long], pause_start[long long], phase_start[long long, long long, string];
string pause_reason[long long];

this long long context, open, ns, us, start;
this string text;

PAUSE_EVENTS, PHASE_EVENTS
{
    this->context = (long long)arg0;
    this->open = open[this->context];
    this->text = "[unknown]";
}

/* A fault ends its clause, so the read has one to itself. */
PAUSE_EVENTS, PHASE_EVENTS
{
    this->text = copyinstr(arg3);
}

vmtap$target:::gc-begin
/!this->open/
{
    pause_start[this->context] = (long long)timestamp;
    pause_reason[this->context] = this->text;
}

vmtap$target:::gc-begin
{
    open[this->context] = this->open + 1;
}

vmtap$target:::gc-end
/this->open/
{
    open[this->context] = this->open - 1;
}

vmtap$target:::gc-end
/this->open == 1 && pause_start[this->context]/
{
    this->ns = (long long)timestamp - pause_start[this->context];
    this->text = pause_reason[this->context];
    pause_start[this->context] = 0;
    @pauses[this->text] = count();
    @pause_ns[this->text] = sum(this->ns);
    @pause_max_ns[this->text] = max(this->ns);

    /* Keeps only the highest bit. */
    this->us = this->ns / 1000;
    this->us |= this->us >> 1;
    this->us |= this->us >> 2;
    this->us |= this->us >> 4;
    this->us |= this->us >> 8;
    this->us |= this->us >> 16;
    this->us |= this->us >> 32;
    @pause_us[this->us - (this->us >> 1)] = count();
}

vmtap$target:::gc-phase-begin
{
    phase_start[this->context, (long long)arg2, this->text] = (long long)timestamp;
}

vmtap$target:::gc-phase-end
/(this->start = phase_start[this->context, (long long)arg2, this->text]) != 0/
{
    phase_start[this->context, (long long)arg2, this->text] = 0;
    @phases[(long long)arg2, this->text] = count();
    @phase_ns[(long long)arg2, this->text] = sum((long long)timestamp - this->start);
}

dtrace:::END
{
    printa("@pauses[%S]: %@d\n", @pauses);
    printa("@pause_ns[%S]: %@d\n", @pause_ns);
    printa("@pause_max_ns[%S]: %@d\n", @pause_max_ns);
    printa("@pause_us[%d]: %@d\n", @pause_us);
    printa("@phases[%u, %S]: %@d\n", @phases);
    printa("@phase_ns[%u, %S]: %@d\n", @phase_ns);
}
