/*
 * stacks: calls and self time for each call stack.
 *
 * Usage:   dtrace -s stacks.d -p PID     or -c COMMAND
 * Prints:  a table of nodes, then @calls and @self_ns by [CONTEXT, RESUMERS' NODE, NODE]. Times are
 *          nanoseconds, with the tracer's own cost. `vmtap script stacks` joins the paths.
 * Cost:    a trap for each call and each return
 */
#include "include/options.d"
#include "include/rebuild.d"

#pragma D option aggsize=16m
#pragma D option bufsize=8m

/* The stack that gets this OS thread's time, if `since` is not 0. */
self long long since, spent_context, spent_resumer, spent_node;
/* By context, its open executions; and for each of them, the context that it interrupts. */
long long nesting[long long], outer[long long, long long];

STACK_EVENTS
/this->new_join && !stopped/
{
    printf("@parent[%d, %d]: %d\n@joined[%d, %d]: %d\n", this->context, this->new_join, this->parent,
        this->context, this->new_join, this->own);
}

inline int LABELS = 1;
#include "include/labels.d"

vmtap$target:::function-entry
/!stopped/
{
    @calls[this->context, this->resumer, this->node] = count();
}

EXECUTE_EVENTS, STACK_EVENTS
/self->since && !stopped && (self->spent_resumer != 1 || self->spent_node != 1)/
{
    @self_ns[self->spent_context, self->spent_resumer, self->spent_node] =
        sum(timestamp - self->since);
}

CONTEXT_EVENTS
{
    nesting[this->context] = 0;
}

vmtap$target:::execute-begin
{
    this->context = (long long)arg0;
    this->level = nesting[this->context] + 1;
    nesting[this->context] = this->level;
    outer[this->context, this->level] = self->spent_context;
}

vmtap$target:::execute-end
{
    this->level = nesting[(long long)arg0];
    this->context = outer[(long long)arg0, this->level];
    outer[(long long)arg0, this->level] = 0;
    nesting[(long long)arg0] = this->level ? this->level - 1 : 0;
}

EXECUTE_EVENTS
{
    this->links = links[this->context];
    this->resumer = this->links ? bases[this->context, this->links] : rooted[this->context];
    this->thread = link_threads[this->context, this->links];
    this->depth = this->links ? depths[this->context, this->thread] : 0;
    this->node = this->depth ? nodes[this->context, this->thread, this->depth] : 1;
}

/* Calls outside every execution gain no time. In a context that we joined late, any may lie in one. */
EXECUTE_EVENTS, STACK_EVENTS
{
    this->runs = this->context && (nesting[this->context] || !epoch[this->context]);
    self->since = this->runs ? (long long)timestamp : 0;
    self->spent_context = this->runs ? this->context : 0;
    self->spent_resumer = this->runs ? this->resumer : 0;
    self->spent_node = this->runs ? this->node : 0;
}

dtrace:::END
{
    printa("@calls[%d, %d, %d]: %@d\n", @calls);
    printa("@self_ns[%d, %d, %d]: %@d\n", @self_ns);
}
