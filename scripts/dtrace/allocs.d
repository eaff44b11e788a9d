/*
 * allocs: bytes and objects by kind, and by the function that allocated them.
 *
 * Usage:   dtrace -s allocs.d -p PID     or -c COMMAND
 * Prints:  @kind_bytes, @kind_objects, @function_bytes and @function_objects
 * Cost:    a trap for each allocation, call and return
 */
#include "include/options.d"
#include "include/rebuild.d"

#pragma D option aggsize=16m
#pragma D option bufsize=8m

/* `vmtap script` makes this 1: functions are then nodes, which keeps those of one label apart. */
inline int LABELS = 0;
#include "include/labels.d"

this string kind;

/* A thread with no frame yet is charged to the function that resumed it. */
vmtap$target:::object-alloc
{
    this->context = (long long)arg0;
    this->links = links[this->context];
    this->links -= this->links > 1 && !depths[this->context, link_threads[this->context, this->links]];
    this->thread = link_threads[this->context, this->links];
    this->depth = this->links ? depths[this->context, this->thread] : 0;
    this->node = this->depth ? nodes[this->context, this->thread, this->depth] :
        this->links ? bases[this->context, this->links] != 0 : rooted[this->context];
    this->label = this->node < 0 ? "[cut]" : this->node == 0 ? "[unknown]" :
        this->node == 1 ? "[no function]" : labels[this->context, this->node];
    this->kind = "[unknown]";
}

vmtap$target:::object-alloc
{
    this->kind = copyinstr(arg4);
}

vmtap$target:::object-alloc
/!stopped/
{
    @kind_bytes[this->kind] = sum(arg3);
    @kind_objects[this->kind] = count();
}

vmtap$target:::object-alloc
/!stopped && LABELS/
{
    @node_bytes[this->context, this->node] = sum(arg3);
    @node_objects[this->context, this->node] = count();
}

vmtap$target:::object-alloc
/!stopped && !LABELS/
{
    @function_bytes[this->label] = sum(arg3);
    @function_objects[this->label] = count();
}

dtrace:::END
{
    printa("@kind_bytes[%S]: %@d\n", @kind_bytes);
    printa("@kind_objects[%S]: %@d\n", @kind_objects);
    printa("@function_bytes[%S]: %@d\n", @function_bytes);
    printa("@function_objects[%S]: %@d\n", @function_objects);
    printa("@function_bytes[%d, %d]: %@d\n", @node_bytes);
    printa("@function_objects[%d, %d]: %@d\n", @node_objects);
}
