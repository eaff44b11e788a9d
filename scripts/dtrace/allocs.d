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
    @function_bytes[this->label] = sum(arg3);
    @function_objects[this->label] = count();
}

dtrace:::END
{
    printa("@kind_bytes[%S]: %@d\n", @kind_bytes);
    printa("@kind_objects[%S]: %@d\n", @kind_objects);
    printa("@function_bytes[%S]: %@d\n", @function_bytes);
    printa("@function_objects[%S]: %@d\n", @function_objects);
}
