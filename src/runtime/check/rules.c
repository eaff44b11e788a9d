#include "runtime/check/rules.h"

const struct vmt_rule_text vmt_rules[VMT_RULES] = {
    [VMT_RULE_CONTEXT] =
        {"a context stays at one address, from one vmtap_context_new() to one vmtap_context_free()",
         "embed the struct, pass its address and never a copy's, and make it before any other "
         "call"},
    [VMT_RULE_AFTER_FREE] =
        {"after vmtap_context_free(), only objects and threads may still be freed",
         "run finalisers, join the collector's threads and end executions before that call"},
    [VMT_RULE_ENGINE_SIZE] = {"vmtap reads only the first `size` bytes of a struct vmtap_engine",
                              "set .size = sizeof (struct vmtap_engine)"},
    [VMT_RULE_INSIDE_EXECUTION] =
        {"calls and compiles lie inside an execution, as no other time is profiled",
         "put vmtap_execute_begin() and _end() around each way into the engine: its start-up, the "
         "host's calls, and finalisers at its end"},
    [VMT_RULE_OS_THREAD] =
        {"an execution and its calls stay on one OS thread",
         "end the execution before the context moves, and begin another on the new OS thread"},
    [VMT_RULE_SPAN_ENDS] =
        {"every begin has its end, on errors too",
         "report the end on each way out, and where an error jumps past it, in the handler"},
    [VMT_RULE_SPAN_BEGINS] = {"an end follows its begin, and repeats its name and its zone or id",
                              "report both under the same condition, with the same arguments"},
    [VMT_RULE_SPAN_PLACE] = {"a pause or a compile ends in the frame that it began in",
                             "report its end before you unwind or leave that frame"},
    [VMT_RULE_PHASE] = {"a foreground phase lies inside one pause",
                        "end the phase with the pause and begin it again in the next, or report it "
                        "as a background phase"},
    [VMT_RULE_IDS] =
        {"a thread's id is not 0; a frame's is not 0, and is unique among its thread's live frames",
         "use the frame's address, or its depth plus 1 if frames can move"},
    [VMT_RULE_PARENT] =
        {"a frame's parent is the frame beneath it on its own thread, and 0 for the outermost",
         "report the entry of every frame that is a parent; if frames can move, use the depth plus "
         "1 as the id"},
    [VMT_RULE_LEAVES] = {"a frame leaves by its return, by an unwind, or with its thread",
                         "report a return before a tail call and on each way out, and an unwind "
                         "where an error is caught"},
    [VMT_RULE_LIVE_FRAME] = {"a return names the top frame, and an unwind the frame that stays",
                             "report one entry and one way out for each frame; if frames can move, "
                             "use the depth plus 1 as the id"},
    [VMT_RULE_SWITCH] =
        {"a thread is resumed only while suspended, and yields or ends only to its resumer",
         "pass the thread that will run first and the one that ran second; for a transfer, use "
         "VMTAP_REPLACED"},
    [VMT_RULE_THREAD_FREE] = {"a thread is freed only once it has left the resumer chain",
                              "pass the thread that is freed, not the one that runs the collector"},
    [VMT_RULE_LISTING] =
        {"without a walker, a resumed thread's frames are listed at once, outermost first",
         "after the switch, call vmtap_thread_frame() for each while vmtap_frames_wanted(), or add "
         "a walker"},
    [VMT_RULE_LABEL] =
        {"a label comes from vmtap_label_new(), which puts a header before its text",
         "make one when the function is compiled, keep it in the function, and pass that"},
    [VMT_RULE_LABEL_LIFE] =
        {"a label is freed once, when no frame uses it any more",
         "free it with its function, and keep the function alive while it has a frame"},
    [VMT_RULE_OBJECT_KNOWN] =
        {"an object is freed or moved only at the address where it was last reported",
         "report every way to allocate and every move, with the same address each time; a resize "
         "is a free, then an alloc"},
    [VMT_RULE_OBJECT_FREED] =
        {"an address is freed before another object takes it",
         "report the free of every kind of object; a resize is a free, then an alloc"},
    [VMT_RULE_OBJECT_SIZE] =
        {"an object is freed with the size that it was allocated with",
         "work both sizes out in one function; a resize is a free, then an alloc"},
    [VMT_RULE_TASK] =
        {"a task's id is unique until it ends or is cancelled, and a join comes inside a task",
         "number tasks from a counter, and cancel one that will never run"},
    [VMT_RULE_CODE] = {"code is unloaded at the address where it was loaded",
                       "report both, with the same address"},
    [VMT_RULE_BEFORE_CHANGE] =
        {"an event comes before its change, while the walker still sees the old stack",
         "move the call above the line that pops frames or changes the running thread"},
    [VMT_RULE_BEFORE_PUSH] =
        {"an entry comes before its push, while the walker still sees the old stack",
         "move the call above the push; if it cannot be moved, put VMTAP_PUSHES_FIRST in the "
         "engine's flags"},
    [VMT_RULE_WALK_ORDER] = {"a walker lists the innermost frame first",
                             "start at the top of the stack and follow the parents"},
    [VMT_RULE_WALK_IDS] =
        {"a walker gives each frame the thread, id and label of its entry",
         "work them out in one function for both, and never take the address of a copy"},
    [VMT_RULE_WALK_FRAMES] =
        {"a walker lists just the frames that were entered and have not left",
         "if the walker is right, report the missing entry, return, unwind or switch; if not, "
         "check both ends of its loop, and skip frames that have no entry"},
    [VMT_RULE_WALK_RESUMERS] =
        {"a walker lists the running thread, then each of its resumers",
         "follow the resumers down to the host's thread, or use vmtap_walk_threads()"},
    [VMT_RULE_WALK_THREAD] =
        {"if walk->thread is not 0, a walker lists that thread alone, even a suspended one",
         "test walk->thread first, or use vmtap_walk_threads(); a thread that has not started has "
         "no frames"},
    [VMT_RULE_WALK_SUCCEEDS] = {"a walker returns 0 at calls, returns, unwinds, switches and polls",
                                "return -1 only if a read fails or the frames are being moved, and "
                                "0 when vmtap_walk_add() says to stop"},
    [VMT_RULE_WALK_SAFE] =
        {"the walker may run at every event but frees, moves, unloads and background phases",
         "report the event once the frames are whole again, or have the walker return -1 while "
         "they are not"},
    [VMT_RULE_WALK_ALONE] = {"a walker runs under a lock, and reports no events",
                             "have it only read; make labels beforehand"},
    [VMT_RULE_WALK_REMOTE] = {"a remote walk runs on another OS thread, and lists the same frames "
                              "by reads that may fail",
                              "start from the context and not from a thread-local, read only "
                              "through vmtap_walk_read(), and return -1 when it gives 0"},
    [VMT_RULE_ROOM] = {"the check keeps each live frame, thread and object in memory",
                       "see that returns and frees are reported, or check a smaller run"},
};
