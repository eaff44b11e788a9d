#include "attach/stacks.h"

#include "attach/confine.h"
#include "attach/plugins.h"
#include "attach/readings.h"
#include "base/child.h"
#include "base/clock.h"
#include "base/text.h"
#include "format/label.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>
#include <vmtap/stack.h>

enum { MAX_ENGINES = 64, MAX_ANSWER = 64 << 20, MAX_WAIT_SECONDS = 10, NOT_CONFINED = 3 };

/* The walker that some contexts name. */
struct engine {
    uint64_t address;
    const struct vmtap_walker *plugin;
    const char *why; /* there is no plug-in */
};

struct job {
    const struct vmt_space *space;
    const struct vmt_found_context *contexts;
    size_t count;
    struct vmt_seen *seen;
    struct engine engines[MAX_ENGINES];
    size_t engine_count;
    /* The child's answer, and how much of it has been taken. */
    VMT_ARRAY(char) answer;
    size_t taken;
    int pipe[2];
};

/* The answer has these for each stack, and after a context's last an END_OF_CONTEXT. */
struct stack_head {
    uint64_t os_thread;
    uint32_t verdict, count;
};

struct frame_head {
    uint64_t thread;
    uint32_t line;
    uint16_t stale, length; /* the label follows */
};

enum { END_OF_CONTEXT = VMT_WALKED_OVER_BUDGET + 1 };

static const char *keep(struct vmt_seen *seen, const void *bytes, size_t length)
{
    uint32_t number = vmt_intern(&seen->texts, bytes, length);
    return seen->texts.texts.at[number].text;
}

/* Frees the text. */
static const char *keep_text(struct vmt_seen *seen, char *text)
{
    const char *kept = keep(seen, text, strlen(text));
    free(text);
    return kept;
}

static const struct engine *engine_of(const struct job *job,
                                      const struct vmt_found_context *context)
{
    static const struct engine too_many = {.why = "the process names too many walkers"};
    for (size_t at = 0; at < job->engine_count; at++)
        if (job->engines[at].address == context->walker)
            return &job->engines[at];
    return job->engine_count == MAX_ENGINES ? &too_many : NULL;
}

static void add_engine(struct job *job, uint64_t address, const char *option)
{
    struct engine *engine = &job->engines[job->engine_count++];
    struct vmtap_walker wanted;
    char *why = NULL;
    engine->address = address;
    if (!address)
        engine->why = "its engine names no walker for reading it from outside";
    else if (!vmt_space_read(job->space, &wanted, address, sizeof wanted))
        engine->why = "the name of its engine's walker cannot be read";
    else if (!(engine->plugin = vmt_load_plugin(&wanted, option, &why)))
        engine->why = keep_text(job->seen, why);
}

/* NULL if the context is not to be walked. */
static const struct vmtap_walker *plugin_for(const struct job *job,
                                             const struct vmt_found_context *context)
{
    const struct vmtap_walker *plugin = context->forbidden ? NULL : engine_of(job, context)->plugin;
    return plugin && (context->executing || plugin->threads) ? plugin : NULL;
}

/* The child */

static void put(struct job *job, const void *bytes, size_t size)
{
    size_t at = job->answer.count;
    VMT_EXTEND(job->answer, at + size);
    memcpy(job->answer.at + at, bytes, size);
}

static void put_stack(void *data, const struct vmt_read_stack *stack)
{
    struct job *job = data;
    put(job, &(struct stack_head){stack->os_thread, stack->verdict, (uint32_t)stack->count},
        sizeof(struct stack_head));
    for (size_t at = 0; at < stack->count; at++) {
        const struct vmt_read_frame *frame = &stack->frames[at];
        put(job,
            &(struct frame_head){frame->thread, frame->line, frame->stale, (uint16_t)frame->length},
            sizeof(struct frame_head));
        put(job, frame->label, frame->length);
    }
    for (size_t sent = 0; sent < job->answer.count;) {
        ssize_t part = write(job->pipe[1], job->answer.at + sent, job->answer.count - sent);
        if (part < 0 && errno != EINTR)
            _exit(1);
        sent += part > 0 ? (size_t)part : 0;
    }
    job->answer.count = 0;
}

static _Noreturn void answer(struct job *job)
{
    if (!vmt_confine(job->space, job->pipe[1]))
        _exit(NOT_CONFINED);
    struct vmt_readings *readings = vmt_readings_new(job->space, put_stack, job);
    for (size_t at = 0; at < job->count; at++) {
        const struct vmtap_walker *plugin = plugin_for(job, &job->contexts[at]);
        if (!plugin)
            continue;
        vmt_read_context(readings, plugin, job->contexts[at].address);
        put_stack(job, &(struct vmt_read_stack){.verdict = (enum vmt_verdict)END_OF_CONTEXT});
    }
    _exit(0);
}

/* The parent, which trusts the child no more than the target */

/* Returns why it gave up before the end, or NULL. */
static const char *receive(struct job *job)
{
    uint64_t deadline = vmt_nanoseconds(CLOCK_MONOTONIC) / 1000000 + MAX_WAIT_SECONDS * 1000;
    while (job->answer.count <= MAX_ANSWER) {
        char bytes[1 << 14];
        uint64_t now = vmt_nanoseconds(CLOCK_MONOTONIC) / 1000000;
        int ready = poll(&(struct pollfd){job->pipe[0], POLLIN, 0}, 1,
                         now < deadline ? (int)(deadline - now) : 0);
        if (ready == 0)
            return "reading it took too long";
        ssize_t got = ready > 0 ? read(job->pipe[0], bytes, sizeof bytes) : -1;
        if (got > 0)
            put(job, bytes, (size_t)got);
        else if (got == 0 || errno != EINTR)
            return NULL;
    }
    return "the stacks before it came to more than 64 MiB";
}

/* Returns why the answer may be short. */
static const char *ask_child(struct job *job)
{
    int status = 0;
    bool piped = vmt_pipe(job->pipe);
    pid_t child = piped ? fork() : -1;
    if (child == 0)
        answer(job);
    const char *why = NULL;
    if (child < 0)
        why = keep_text(job->seen, vmt_format("cannot start its plug-in: %s", strerror(errno)));
    if (piped)
        close(job->pipe[1]);
    if (child > 0) {
        why = receive(job);
        /* Without close(), which it is forbidden, the pipe ends only once it has exited. */
        kill(child, SIGKILL);
        while (waitpid(child, &status, 0) < 0 && errno == EINTR)
            continue;
    }
    if (piped)
        close(job->pipe[0]);
    if (why)
        return why;
    if (WIFEXITED(status) && WEXITSTATUS(status) == NOT_CONFINED)
        return "its plug-in was not run, as the privileges of this command could not be dropped";
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
        return "a plug-in used up its CPU time";
    return "a plug-in crashed";
}

static bool take(struct job *job, void *to, size_t size)
{
    if (size > job->answer.count - job->taken)
        return false;
    memcpy(to, job->answer.at + job->taken, size);
    job->taken += size;
    return true;
}

static bool take_frame(struct job *job, struct vmt_seen_stack *stack)
{
    struct frame_head head;
    struct vmt_label label;
    if (!take(job, &head, sizeof head) || head.length > VMTAP_LABEL_BYTES_ ||
        !take(job, label.text, head.length))
        return false;
    label.text[head.length] = '\0';
    if (!vmt_label_is_sound(label.text, head.length))
        return false;
    label.head = (struct vmtap_label_head_){.length = head.length,
                                            .id = vmt_label_hash(0, label.text, head.length)};
    const char *kept = keep(job->seen, &label, sizeof label.head + head.length);
    *VMT_APPEND(stack->frames) =
        (struct vmt_seen_frame){head.thread, kept + sizeof label.head, head.line, head.stale != 0};
    return true;
}

/* Adds the stacks of one context, each a copy of `blank`. False if the answer ends before them. */
static bool take_stacks(struct job *job, const struct vmt_seen_stack *blank)
{
    static const struct {
        enum vmt_sight sight;
        const char *why;
    } verdicts[] = {
        [VMT_WALKED_WHOLE] = {VMT_SEEN_WHOLE, NULL},
        [VMT_WALKED_CUT] = {VMT_SEEN_CUT, NULL},
        [VMT_WALKED_BUSY] = {VMT_SEEN_BUSY, NULL},
        [VMT_WALKED_FAILED] = {VMT_SEEN_NOTHING,
                               "its frames are damaged, or in the midst of a change"},
        [VMT_WALKED_OVER_BUDGET] = {VMT_SEEN_NOTHING, "its frames lead on without end"},
    };
    for (struct stack_head head; take(job, &head, sizeof head);) {
        if (head.verdict == END_OF_CONTEXT)
            return true;
        bool sound = head.verdict < END_OF_CONTEXT && head.count <= VMTAP_STACK_CAPACITY &&
                     job->seen->stacks.count < 2 * (size_t)VMT_MAX_CONTEXTS;
        struct vmt_seen_stack stack = *blank;
        while (sound && stack.frames.count < head.count)
            sound = take_frame(job, &stack);
        if (!sound) {
            free(stack.frames.at);
            break;
        }
        stack.os_thread = head.os_thread ? head.os_thread : stack.os_thread;
        stack.sight = verdicts[head.verdict].sight;
        stack.why = verdicts[head.verdict].why;
        *VMT_APPEND(job->seen->stacks) = stack;
    }
    job->taken = job->answer.count;
    return false;
}

static const char *name_of(const struct job *job, const struct vmt_found_context *context)
{
    enum { PAGE = 4096 };
    char name[VMTAP_LABEL_MAX] = "";
    size_t first = PAGE - context->name % PAGE;
    if (!context->forbidden && !vmt_space_read(job->space, name, context->name, sizeof name) &&
        !(first < sizeof name && vmt_space_read(job->space, name, context->name, first)))
        *name = '\0';
    return keep(job->seen, name, strnlen(name, sizeof name));
}

void vmt_read_stacks(const struct vmt_space *space, const struct vmt_found_context *contexts,
                     size_t count, const char *walkers, struct vmt_seen *seen)
{
    struct job job = {.space = space, .contexts = contexts, .count = count, .seen = seen};
    bool any = false;
    for (size_t at = 0; at < count; at++) {
        if (!contexts[at].forbidden && !engine_of(&job, &contexts[at]))
            add_engine(&job, contexts[at].walker, walkers);
        any |= plugin_for(&job, &contexts[at]) != NULL;
    }
    const char *why_short = any ? ask_child(&job) : NULL;
    for (size_t at = 0; at < count; at++) {
        const struct vmt_found_context *context = &contexts[at];
        struct vmt_seen_stack stack = {.context = context->address,
                                       .os_thread = context->os_thread,
                                       .name = name_of(&job, context)};
        if (context->forbidden)
            stack.sight = VMT_SEEN_FORBIDDEN;
        else if (!plugin_for(&job, context))
            stack.why =
                context->executing || context->walker ? engine_of(&job, context)->why : NULL;
        else if (take_stacks(&job, &stack))
            continue;
        else
            stack.why = why_short;
        if (stack.why)
            stack.sight = VMT_SEEN_NOTHING;
        *VMT_APPEND(seen->stacks) = stack;
    }
    free(job.answer.at);
}

void vmt_seen_clear(struct vmt_seen *seen)
{
    for (size_t at = 0; at < seen->stacks.count; at++)
        free(seen->stacks.at[at].frames.at);
    free(seen->stacks.at);
    vmt_interner_clear(&seen->texts);
    *seen = (struct vmt_seen){0};
}
