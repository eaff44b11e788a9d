#include "stack/stack.h"

#include "attach/stacks.h"
#include "base/message.h"
#include "format/label.h"
#include "output/table.h"
#include "profile/names.h"

#include <errno.h>
#include <inttypes.h>
#include <vmtap/stack.h>

/* Free it. NULL for a function that has no source. */
static char *path_of(const char *label)
{
    struct vmt_place place = vmt_text_place(
        &(struct vmt_text){.key = label, .key_length = vmt_label_head(label)->length});
    return place.file ? vmt_copy_text(place.file, place.file_length) : NULL;
}

static void put_id(struct vmt_sheet *sheet, const char *key, const char *words, uint64_t id)
{
    vmt_put_text(sheet, key, words, VMT_PROSE, vmt_id(id).text);
}

static void put_frame(struct vmt_sheet *sheet, const struct vmt_seen_frame *frame)
{
    char *path = path_of(frame->label);
    vmt_begin_row(sheet);
    vmt_put_text(sheet, "label", "    ", VMT_PROSE, frame->label);
    if (path)
        vmt_put_text(sheet, "path",
                     !frame->line   ? NULL
                     : frame->stale ? "  last seen at "
                                    : "  at ",
                     VMT_PROSE, path);
    else
        vmt_put_null(sheet, "path");
    if (frame->line) {
        vmt_put_member(sheet, "line", frame->line);
        vmt_put_words(sheet, "%s%" PRIu32, path ? ":" : "  at line ", frame->line);
    } else {
        vmt_put_null(sheet, "line");
    }
    vmt_put_flag(sheet, "line_is_exact", NULL, frame->line && !frame->stale);
    vmt_end(sheet);
    free(path);
}

static void put_threads(struct vmt_sheet *sheet, const struct vmt_seen_stack *stack)
{
    vmt_begin_table(sheet, "threads");
    for (size_t at = 0; at < stack->frames.count;) {
        uint64_t thread = stack->frames.at[at].thread;
        vmt_begin_group(sheet, NULL);
        put_id(sheet, "thread", at ? "  resumed by thread " : "  thread ", thread);
        vmt_put_words(sheet, "\n");
        vmt_begin_table(sheet, "frames");
        for (; at < stack->frames.count && stack->frames.at[at].thread == thread; at++)
            put_frame(sheet, &stack->frames.at[at]);
        vmt_end(sheet);
        vmt_end(sheet);
    }
    vmt_end(sheet);
}

static void put_stack(struct vmt_sheet *sheet, const struct vmt_seen_stack *stack)
{
    static const char *const states[] = {[VMT_SEEN_WHOLE] = "running",
                                         [VMT_SEEN_CUT] = "cut",
                                         [VMT_SEEN_BUSY] = "busy",
                                         [VMT_SEEN_FORBIDDEN] = "forbidden",
                                         [VMT_SEEN_NOTHING] = "unreadable"};
    bool idle = stack->sight == VMT_SEEN_WHOLE && !stack->frames.count;
    vmt_begin_row(sheet);
    put_id(sheet, "context", "context ", stack->context);
    vmt_put_text(sheet, "state", NULL, VMT_PROSE, idle ? "idle" : states[stack->sight]);
    if (stack->sight != VMT_SEEN_FORBIDDEN)
        vmt_put_text(sheet, "name", *stack->name ? ", " : NULL, VMT_PROSE, stack->name);
    if (stack->os_thread) {
        vmt_put_member(sheet, "os_thread", stack->os_thread);
        vmt_put_words(sheet, ", on OS thread %" PRIu64, stack->os_thread);
    }
    if (idle)
        vmt_put_words(sheet, ": runs no script");
    else if (stack->sight == VMT_SEEN_FORBIDDEN)
        vmt_put_words(sheet, ": forbids profiling");
    else if (stack->sight == VMT_SEEN_NOTHING)
        vmt_put_text(sheet, "error", ": cannot be read: ", VMT_PROSE, stack->why);
    else if (stack->sight == VMT_SEEN_BUSY)
        vmt_put_words(sheet, ": too busy to read twice alike; %stry `vmtap top`",
                      stack->frames.count ? "only these outer frames stayed; " : "");
    vmt_put_words(sheet, "\n");
    put_threads(sheet, stack);
    if (stack->sight == VMT_SEEN_CUT)
        vmt_put_words(sheet, "    [cut: only the innermost %s frames are shown]\n",
                      vmt_count(VMTAP_STACK_CAPACITY).text);
    vmt_end(sheet);
}

/* Returns how many could not be read. */
static size_t print(const struct vmt_seen *seen, pid_t pid, bool json)
{
    size_t unread = 0;
    struct vmt_sheet *sheet = vmt_sheet_open(stdout, json);
    vmt_put_member(sheet, "pid", (uint64_t)pid);
    vmt_begin_table(sheet, "stacks");
    for (size_t at = 0; at < seen->stacks.count; at++) {
        put_stack(sheet, &seen->stacks.at[at]);
        unread += seen->stacks.at[at].sight == VMT_SEEN_NOTHING;
    }
    vmt_end(sheet);
    vmt_sheet_close(sheet);
    return unread;
}

static const char *explain(int error, const struct vmt_space *space)
{
    if (vmt_space_is_gone(space))
        return "has exited, or called exec";
    switch (error) {
    case 0:
        return "has no engine at present; if its workers run the scripts, name one of them";
    case -ENOENT:
        return "has no libvmtap that can be read from outside: its engine has none, only probes, "
               "or an older one; for a stock engine, start it with `vmtap run`";
    case -EPROTO:
        return "has a later libvmtap than this command can read";
    case -E2BIG:
        return "has more than 262,144 contexts, the most that this command reads";
    default:
        return "has a list of contexts that is damaged, or too busy to read twice alike";
    }
}

static int show(const struct vmt_space *space, const char *subject,
                const struct vmt_stack_options *options)
{
    vmt_found_contexts found = {0};
    struct vmt_seen seen = {0};
    const char *gap = vmt_space_core_gap(space);
    int status = 0;
    int error = vmt_find_contexts(space, &found);
    if (!error)
        vmt_read_stacks(space, found.at, found.count, options->walkers, &seen);
    if (error && gap && *gap) {
        status = vmt_error("no contexts can be found in %s: %s", subject, gap);
    } else if (error || !found.count || vmt_space_is_gone(space)) {
        status = vmt_error("%s %s", subject, explain(error, space));
    } else {
        size_t unread = print(&seen, vmt_space_pid(space), options->json);
        fflush(stdout);
        if (unread)
            status =
                vmt_error("%s of the stacks of %s could not be read%s%s", vmt_count(unread).text,
                          subject, gap && *gap ? ": " : "", gap ? gap : "");
    }
    vmt_seen_clear(&seen);
    free(found.at);
    return status;
}

int vmt_show_stacks(const struct vmt_stack_options *options)
{
    struct vmt_space *space = options->core ? vmt_space_of_core(options->core)
                                            : vmt_space_of_process(options->pid, false);
    if (!space && options->core)
        return VMT_FAILURE;
    char *text = !space          ? vmt_space_refusal(options->pid, errno)
                 : options->core ? vmt_format("%s", options->core)
                                 : vmt_format("process %d", (int)options->pid);
    int status = space ? show(space, text, options) : vmt_error("%s", text);
    free(text);
    vmt_space_free(space);
    return status;
}
