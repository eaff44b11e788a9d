/*
 * A task of `vmtap.run` that goes on after an `await`.
 *
 * It may wait for several promises at once, but has only one next turn scheduled: whichever
 * reaction comes first runs as that turn. Reactions and jobs hold references, so a whole that
 * loses its last one before it has finished can never go on.
 */
#include "engines/quickjs/tap.h"

/* A longer chain would make each turn slow, and the recursion here deep. */
enum { MAX_NESTING = 32 };

struct vmt_js_whole *vmt_js_whole_new(JSRuntime *runtime, struct vmt_js_task first)
{
    struct vmt_js_whole *outer = vmt_js_of(runtime)->whole;
    size_t size = strlen(first.name) + 1;
    struct vmt_js_whole *whole = malloc(sizeof *whole + size);
    int nesting = 0;
    if (!whole)
        return NULL;
    for (const struct vmt_js_whole *around = outer; around; around = around->outer)
        nesting++;
    *whole = (struct vmt_js_whole){.references = 1,
                                   .outer = nesting < MAX_NESTING ? vmt_js_whole_hold(outer) : NULL,
                                   .first = first.id,
                                   .turn = {first.id, whole->name}};
    memcpy(whole->name, first.name, size);
    return whole;
}

static void end_turn(JSRuntime *runtime, struct vmt_js_whole *whole)
{
    struct vmt_js *tap = vmt_js_of(runtime);
    struct vmt_js_task next = {0};
    if (!whole->finished)
        next = vmt_js_task_schedule(runtime, whole->name);
    vmtap_task_join(&tap->context, vmt_js_thread(tap), whole->first, next.id);
    vmt_js_task_end(runtime, whole->turn);
    whole->turn = next;
    whole->in_turn = false;
}

void vmt_js_whole_enter(JSRuntime *runtime, struct vmt_js_whole *whole)
{
    /* A task that runs its successor and ends must not make a chain that grows for ever. */
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not follow the counts of references */
    while (!whole->entered && whole->outer && whole->outer->finished) {
        struct vmt_js_whole *finished = whole->outer;
        whole->outer = vmt_js_whole_hold(finished->outer);
        vmt_js_whole_release(runtime, finished);
    }
    if (whole->outer)
        vmt_js_whole_enter(runtime, whole->outer);
    if (whole->entered++ == 0 && !whole->finished) {
        whole->in_turn = true;
        vmt_js_task_begin(runtime, whole->turn);
    }
}

void vmt_js_whole_leave(JSRuntime *runtime, struct vmt_js_whole *whole)
{
    for (; whole; whole = whole->outer)
        if (--whole->entered == 0 && whole->in_turn)
            end_turn(runtime, whole);
}

/* Other code may settle its promise. An empty turn then marks its end. */
void vmt_js_whole_finish(JSRuntime *runtime, struct vmt_js_whole *whole)
{
    bool waits = !whole->finished && !whole->in_turn;
    whole->finished = true;
    if (waits) {
        vmt_js_task_begin(runtime, whole->turn);
        end_turn(runtime, whole);
    }
}

void vmt_js_whole_free(JSRuntime *runtime, struct vmt_js_whole *whole)
{
    if (!whole->finished)
        vmt_js_task_cancel(runtime, whole->turn);
    vmt_js_whole_release(runtime, whole->outer);
    free(whole);
}
