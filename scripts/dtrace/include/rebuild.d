/*
 * Rebuilds call stacks by the rule of vmtap-probes(7). Later clauses of the same probes can read:
 *
 *   this->context, this->resumer, this->node   the stack now: the resumers' node, then the thread's
 *   this->left                                 the node of the frame that a return removed, or 0
 *   this->depth, this->links                   the depth of the thread's own stack, and of the chain
 *   this->new_node                             if not 0, a new node: this->label under this->top
 *   this->identity                             if not 0, the label at arg4 has a path and a column
 *   this->new_join                             if not 0, a new node: this->parent, then this->own
 *   stopped                                    1 once no stack can be trusted
 *   labels[context, node]                      a node's label
 *
 * Node 1 is the empty stack, 0 is [unknown], and -N is node N followed by [cut].
 *
 * D has no loops, so frames that an unwind removes stay in the arrays until they are overwritten.
 * A frame is live only if its level is within the depth, and the frame at that level is itself.
 * The resumer chain works the same way, with links for levels.
 */
inline long long CAP = 1024;
inline long long REPLAYED = 1;
inline long long RESUMED = 2;

int stopped;

/*
 * By context. `epoch` is 0 unless we saw it made, and tells it from an older one at its address.
 * Its chain has [unknown] beneath it unless it is `rooted`. `last` says what its last event was.
 */
long long epoch[long long], rooted[long long], last[long long], links[long long];
long long node_count[long long];
/* By context and link. A base is the node of all the resumers, and `beneath` is its depth. */
long long link_threads[long long, long long], bases[long long, long long];
long long beneath[long long, long long];
/* By context and thread; then also by level, from 1, or by frame. */
long long link_of[long long, long long], depths[long long, long long], epochs[long long, long long];
long long frames[long long, long long, long long], nodes[long long, long long, long long];
long long levels[long long, long long, long long];
/* By context and node. */
long long children[long long, long long, string, long long], joins[long long, long long, long long];
string labels[long long, long long];

this long long context, thread, resumer, node, left, shown, new_node, new_join, parent;
this long long link, links, depth, level, frame, top, stale, own, runs, resumes, pushes, doubts;
this long long resumed, last, size, identity;
this string label;

CONTEXT_EVENTS, STACK_EVENTS, vmtap$target:::thread-free
{
    this->context = (long long)arg0;
    this->thread = (long long)arg1;
    this->links = links[this->context];
    this->runs = 1;
    this->doubts = 0;
    this->left = 0;
    this->new_node = 0;
    this->new_join = 0;
    this->resumed = 0;
    this->last = last[this->context];
    last[this->context] = 0;
}

/* Contexts and threads */

CONTEXT_EVENTS
{
    rooted[this->context] = 0;
    epoch[this->context] = 0;
    links[this->context] = 0;
}

vmtap$target:::context-new
{
    rooted[this->context] = 1;
    epoch[this->context] = (long long)timestamp;
}

/* `previous` stays in the chain if it resumed `thread`, and otherwise leaves it. */
vmtap$target:::thread-switch
{
    this->own = arg2 ? (long long)arg2 : link_threads[this->context, this->links];
    this->link = link_of[this->context, this->own];
    this->link = this->link <= this->links && link_threads[this->context, this->link] == this->own ?
        this->link : 0;
    this->links = this->link ? this->link - (arg3 != 0) : this->links;
    this->resumed = this->link && (arg3 == 0 || arg3 == 3);
    this->runs = this->thread != 0;
    last[this->context] = arg3 == 0 || arg3 == 3 ? RESUMED : 0;
}

vmtap$target:::thread-switch
/arg3 == 2/
{
    depths[this->context, this->own] = 0;
}

vmtap$target:::thread-free
{
    this->link = link_of[this->context, this->thread];
    this->links = this->link && this->link <= this->links &&
        link_threads[this->context, this->link] == this->thread ? this->link - 1 : this->links;
    links[this->context] = this->links;
    link_of[this->context, this->thread] = 0;
    depths[this->context, this->thread] = 0;
    epochs[this->context, this->thread] = 0;
}

/* A replay begins at the bottom of the chain, unless it lists only a thread that was just resumed. */
vmtap$target:::stack-frame
/!rooted[this->context] && !arg3 && this->last != REPLAYED &&
    !(this->last == RESUMED && link_threads[this->context, this->links] == this->thread)/
{
    rooted[this->context] = 1;
    this->links = 0;
}

/*
 * An event on a thread means that it runs. If it is not in the chain it was resumed, or, where the
 * chain is not rooted, it may be a resumer that we never saw.
 */
STACK_EVENTS
{
    this->link = link_of[this->context, this->thread];
    this->resumes = this->runs && !(this->link && this->link <= this->links &&
        link_threads[this->context, this->link] == this->thread);
    this->links = !this->runs ? this->links : !this->resumes ? this->link :
        this->resumed || rooted[this->context] ? this->links : 0;
    this->resumer = this->links ? bases[this->context, this->links] : rooted[this->context];
}

STACK_EVENTS
/this->resumes/
{
    this->top = link_threads[this->context, this->links];
    this->depth = this->links ? depths[this->context, this->top] : 0;
    this->own = this->depth ? nodes[this->context, this->top, this->depth] : 1;
    this->shown = (this->links ? beneath[this->context, this->links] : !this->resumer) + this->depth;
    this->parent = this->resumer;
    this->node = this->own == 1 ? this->parent : this->parent == 1 ? this->own :
        joins[this->context, this->parent, this->own];
}

STACK_EVENTS
/this->resumes && !this->node && this->own != 1 && this->parent != 1/
{
    this->doubts++;
    this->node = node_count[this->context] + 2;
    this->new_join = this->node;
    node_count[this->context] = this->node - 1;
    joins[this->context, this->parent, this->own] = this->node;
    this->doubts -= node_count[this->context] == this->node - 1;
}

STACK_EVENTS
/this->resumes/
{
    this->doubts++;
    this->links++;
    this->resumer = this->node;
    link_of[this->context, this->thread] = this->links;
    link_threads[this->context, this->links] = this->thread;
    bases[this->context, this->links] = this->resumer;
    beneath[this->context, this->links] = this->shown;
    depths[this->context, this->thread] = epochs[this->context, this->thread] ==
        epoch[this->context] ? depths[this->context, this->thread] : 0;
    epochs[this->context, this->thread] = epoch[this->context];
    this->doubts -= link_of[this->context, this->thread] == this->links &&
        link_threads[this->context, this->links] == this->thread &&
        bases[this->context, this->links] == this->resumer &&
        epochs[this->context, this->thread] == epoch[this->context];
}

STACK_EVENTS
{
    this->doubts++;
    this->thread = link_threads[this->context, this->links];
    this->depth = this->links ? depths[this->context, this->thread] : 0;
    this->pushes = 0;
    links[this->context] = this->links;
    this->doubts -= links[this->context] == this->links;
}

/* Frames. First the frame that the event leaves on top, or pushes onto, is made the top. */

FRAME_EVENTS
{
    this->frame = (long long)arg2;
    this->top = this->frame;
    this->runs = 1;
}

PUSH_EVENTS, vmtap$target:::function-return
{
    this->top = (long long)arg3;
}

vmtap$target:::function-entry
{
    this->pushes = 1;
}

vmtap$target:::function-return
/this->depth && frames[this->context, this->thread, this->depth] == this->frame/
{
    this->left = nodes[this->context, this->thread, this->depth];
    frames[this->context, this->thread, this->depth] = 0;
    nodes[this->context, this->thread, this->depth] = 0;
    levels[this->context, this->thread, this->frame] = 0;
}

/* A replayed frame that is there already changes nothing, unless it is there as [unknown]. */
vmtap$target:::stack-frame
{
    this->level = levels[this->context, this->thread, this->frame];
    this->pushes = !(this->level && this->level <= this->depth &&
        frames[this->context, this->thread, this->level] == this->frame &&
        nodes[this->context, this->thread, this->level]);
    this->runs = this->pushes;
    last[this->context] = REPLAYED;
}

FRAME_EVENTS
/this->runs/
{
    this->level = levels[this->context, this->thread, this->top];
    this->level = this->level <= this->depth &&
        frames[this->context, this->thread, this->level] == this->top ? this->level : 0;
    /* A frame that is not there lies beyond the cap, or makes the stack [unknown]. */
    this->runs = this->top && !this->level && this->depth <= CAP;
    this->depth = this->level || !this->top ? this->level : this->depth;
    this->pushes = this->pushes && (this->runs || this->depth <= CAP);
}

FRAME_EVENTS
/this->runs/
{
    this->doubts++;
    this->depth = 1;
    frames[this->context, this->thread, 1] = this->top;
    nodes[this->context, this->thread, 1] = 0;
    levels[this->context, this->thread, this->top] = 1;
    this->doubts -= frames[this->context, this->thread, 1] == this->top;
}

STACK_EVENTS
{
    this->node = this->depth ? nodes[this->context, this->thread, this->depth] : 1;
    this->label = "[unknown]";
    this->size = 0;
    this->identity = 0;
}

/* A fault ends its clause, so the read has one to itself. */
PUSH_EVENTS
/this->pushes/
{
    this->label = copyinstr(arg4);
    this->size = *(uint32_t *)copyin(arg4 - 16, 4);
}

/* What tells two functions of one text apart; see <vmtap/label.h>. */
PUSH_EVENTS
/this->size > 0 && this->size <= 416 && *(char *)copyin(arg4 + this->size - 1, 1) == 0/
{
    this->identity = *(long long *)copyin(arg4 - 40, 8);
}

PUSH_EVENTS
/this->pushes/
{
    this->top = this->node;
    this->node = this->depth == CAP ? -this->top :
        children[this->context, this->top, this->label, this->identity];
}

PUSH_EVENTS
/this->pushes && !this->node/
{
    this->doubts++;
    this->node = node_count[this->context] + 2;
    this->new_node = this->node;
    node_count[this->context] = this->node - 1;
    children[this->context, this->top, this->label, this->identity] = this->node;
    labels[this->context, this->node] = this->label;
    this->doubts -= node_count[this->context] == this->node - 1 &&
        labels[this->context, this->node] == this->label;
}

PUSH_EVENTS
/this->pushes/
{
    this->doubts++;
    this->depth++;
    this->stale = frames[this->context, this->thread, this->depth];
    this->level = levels[this->context, this->thread, this->stale];
    levels[this->context, this->thread, this->stale] = this->level == this->depth ? 0 : this->level;
    frames[this->context, this->thread, this->depth] = this->frame;
    nodes[this->context, this->thread, this->depth] = this->node;
    levels[this->context, this->thread, this->frame] = this->depth;
    this->doubts -= frames[this->context, this->thread, this->depth] == this->frame &&
        nodes[this->context, this->thread, this->depth] == this->node &&
        levels[this->context, this->thread, this->frame] == this->depth;
}

FRAME_EVENTS
{
    this->doubts++;
    depths[this->context, this->thread] = this->depth;
    this->doubts -= depths[this->context, this->thread] == this->depth;
}

/*
 * A store that finds no room ends its clause, or on some systems just fails. So each clause that
 * stores raises a doubt, and lifts it once it has read its values back. What was counted until now
 * is right, so stop here.
 */
STACK_EVENTS
/this->doubts && !stopped/
{
    stopped = 1;
    printf("@lost: 1\nvmtap: stopped early, for lack of room: raise DTrace's dynvarsize\n");
    exit(0);
}
