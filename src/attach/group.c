#include "attach/group.h"

#include "attach/choose.h"
#include "attach/process.h"
#include "base/clock.h"
#include "base/message.h"

#include <poll.h>
#include <signal.h>

#define MILLISECOND UINT64_C(1000000)
#define STEP (10 * MILLISECOND)
#define SEARCH_PERIOD (40 * MILLISECOND)
#define SILENT_FOR (1000 * MILLISECOND)

enum {
    MOST_SEARCHING = 20, /* the search for children takes at most this part of the time */
    MOST_DOUBLINGS = 5,  /* of the pause between two tries of a process with no engine */
    FIRST_PROBED = 4,    /* an earlier try may find a libvmtap that is still being loaded */
};

struct member {
    struct vmt_relative process;
    struct vmt_target *target; /* or NULL */
    bool named, refused, warned;
    unsigned tries;
    uint64_t try_at;
};

struct vmt_group {
    const struct vmt_attach_options *options;
    struct vmt_sink sink;
    struct vmt_ticker *ticker;
    VMT_ARRAY(struct member) members; /* parents first */
    uint64_t search_at;
    bool behind; /* some recorder has more to read */
    bool attached, has_stack, has_workers, ends, stops;
    bool has_result; /* some recording has records, or is rightly empty */
    int status;
};

static volatile sig_atomic_t interrupted;

static void interrupt(int signal)
{
    interrupted = signal;
}

static bool took(struct vmt_group *group, int status)
{
    group->status = group->status ? group->status : status;
    group->stops |= status != 0;
    return !status;
}

static void warn_of_silence(struct vmt_group *group, const struct vmt_target *target)
{
    char *workers = group->options->children ? NULL : vmt_name_workers(target->pid);
    vmt_note("process %d has shown no stack since the attach: %s%s%s", (int)target->pid,
             target->silence, workers ? "; " : "", workers ? workers : "");
    group->has_workers |= workers != NULL;
    free(workers);
}

static void tell_end(const struct vmt_group *group, const struct member *member)
{
    static const char *const endings[] = {
        [VMT_TARGET_EXITED] = "has exited",
        [VMT_TARGET_REPLACED] = "called exec",
        [VMT_TARGET_UNLOADED] = "has unloaded libvmtap, or is slow to exit",
        [VMT_TARGET_LAPSED] = "has let the lease run out while this command was stopped",
        [VMT_TARGET_TAKEN] = "has started a recording of its own"};
    enum vmt_target_state state = member->target->state;
    bool routine = state == VMT_TARGET_EXITED || state == VMT_TARGET_REPLACED;
    if (state == VMT_TARGET_RUNS || state >= VMT_TARGET_FAILED || (routine && !member->named))
        return;
    if (!group->sink.live && state != VMT_TARGET_EXITED)
        vmt_note("process %d %s, which ends the recording", (int)member->process.pid,
                 endings[state]);
    else if (group->sink.live && state != VMT_TARGET_LAPSED)
        vmt_note("process %d %s", (int)member->process.pid, endings[state]);
}

static bool resumes(const struct vmt_group *group, const struct vmt_target *target)
{
    return group->sink.live &&
           (target->state == VMT_TARGET_LAPSED || target->state == VMT_TARGET_OUTGROWN);
}

/* The recorder has been stopped. */
static void finish(struct vmt_group *group, struct member *member)
{
    struct vmt_target *target = member->target;
    bool writes = !group->stops;
    while (writes && target->recorder->drain(target))
        writes = took(group, group->sink.step(group->sink.data, target, VMT_ROUTINE_STEP));
    if (writes)
        took(group, group->sink.step(group->sink.data, target, VMT_FINAL_STEP));
    took(group, group->sink.end(group->sink.data, target));
    tell_end(group, member);
    if (writes && !target->has_stack && !member->warned && !group->options->children &&
        !group->sink.live && target->state != VMT_TARGET_FAILED)
        warn_of_silence(group, target);
    bool replaced = target->state == VMT_TARGET_REPLACED || target->state == VMT_TARGET_UNLOADED;
    member->refused = !resumes(group, target) && !(replaced && group->options->children);
    member->tries = resumes(group, target) ? FIRST_PROBED : 0;
    if (target->state == VMT_TARGET_FAILED && member->named)
        group->status = VMT_FAILURE;
    group->has_stack |= target->has_stack;
    group->has_result |=
        target->has_stack || target->has_events || (target->is_idle && !group->has_workers);
    vmt_target_free(target);
    member->target = NULL;
}

static enum vmt_attached attach(struct vmt_group *group, struct member *member,
                                enum vmt_attempt attempt)
{
    struct vmt_target *target = vmt_target_new(member->process.pid, &group->options->recording);
    target->live = group->sink.live;
    enum vmt_attached result = vmt_attach(target, attempt, group->options, &group->ticker);
    member->refused = result == VMT_REFUSED;
    member->target = result == VMT_ATTACHED ? target : NULL;
    if (!member->target)
        vmt_target_free(target);
    return result;
}

static void begin(struct vmt_group *group, struct member *member)
{
    group->attached = true;
    took(group, group->sink.begin(group->sink.data, member->target));
}

static void try_member(struct vmt_group *group, struct member *member, uint64_t now)
{
    if (member->target || member->refused || now < member->try_at || group->stops)
        return;
    unsigned tries = member->tries++;
    member->try_at = now + (SEARCH_PERIOD << (tries < MOST_DOUBLINGS ? tries : MOST_DOUBLINGS)) / 2;
    bool probes = group->options->kernel || (tries >= FIRST_PROBED && tries % FIRST_PROBED == 0);
    if (attach(group, member, probes ? VMT_FOUND : VMT_GLANCE) == VMT_ATTACHED)
        begin(group, member);
    else if (!group->options->children)
        member->refused = true;
}

/* A member that has ended stays until its target has. */
static void search(struct vmt_group *group)
{
    vmt_relatives family = {0};
    struct vmt_map places = {0};
    size_t kept = 0;
    for (size_t at = 0; at < group->members.count; at++)
        *VMT_APPEND(family) = group->members.at[at].process;
    vmt_add_descendants(&family);
    for (size_t at = 0; at < family.count; at++)
        vmt_map_set(&places, family.at[at].start, (uint32_t)family.at[at].pid, 1);
    for (size_t at = 0; at < group->members.count; at++) {
        struct member member = group->members.at[at];
        if (member.target ||
            vmt_map_get(&places, member.process.start, (uint32_t)member.process.pid))
            group->members.at[kept++] = member;
        vmt_map_set(&places, member.process.start, (uint32_t)member.process.pid, 0);
    }
    group->members.count = kept;
    for (size_t at = 0; at < family.count; at++)
        if (vmt_map_get(&places, family.at[at].start, (uint32_t)family.at[at].pid))
            *VMT_APPEND(group->members) = (struct member){.process = family.at[at]};
    free(family.at);
    free(places.slots);
}

static void take_in(struct vmt_group *group)
{
    uint64_t now = vmt_nanoseconds(CLOCK_MONOTONIC);
    if (group->options->children && now >= group->search_at) {
        search(group);
        uint64_t rest = (vmt_nanoseconds(CLOCK_MONOTONIC) - now) * MOST_SEARCHING;
        group->search_at = now + (rest > SEARCH_PERIOD ? rest : SEARCH_PERIOD);
    }
    for (size_t at = 0; at < group->members.count; at++)
        try_member(group, &group->members.at[at], now);
}

static void follow(struct vmt_group *group, struct member *member)
{
    struct vmt_target *target = member->target;
    group->behind |= target->recorder->read(target);
    took(group, group->sink.step(group->sink.data, target, VMT_ROUTINE_STEP));
    group->has_stack |= target->has_stack;
    if (target->state != VMT_TARGET_RUNS) {
        /* The last is left to the close, so that a caller can first give the terminal back. */
        group->ends =
            group->members.count == 1 && !group->options->children && !resumes(group, target);
        if (group->ends)
            return;
        target->recorder->stop(target);
        finish(group, member);
    } else if (!member->warned && !target->has_stack && !group->options->children &&
               target->now - target->process.time > SILENT_FOR) {
        member->warned = true;
        warn_of_silence(group, target);
    }
}

bool vmt_group_step(struct vmt_group *group, int fd, uint64_t deadline)
{
    uint64_t now = vmt_nanoseconds(CLOCK_MONOTONIC);
    uint64_t wait = deadline <= now ? 0 : deadline - now < STEP ? deadline - now : STEP;
    bool any = false;
    if (!interrupted && !group->behind && !group->stops)
        poll(&(struct pollfd){fd, POLLIN, 0}, 1, (int)((wait + MILLISECOND - 1) / MILLISECOND));
    group->behind = false;
    for (size_t at = 0; at < group->members.count && !group->stops; at++)
        if (group->members.at[at].target)
            follow(group, &group->members.at[at]);
    if (!interrupted)
        take_in(group);
    for (size_t at = 0; at < group->members.count; at++)
        any |= group->options->children || !group->members.at[at].refused;
    return any && !interrupted && !group->ends && !group->stops;
}

void vmt_group_flush(struct vmt_group *group)
{
    for (size_t at = 0; at < group->members.count && !group->stops; at++)
        if (group->members.at[at].target)
            took(group,
                 group->sink.step(group->sink.data, group->members.at[at].target, VMT_FLUSH_STEP));
}

bool vmt_group_has_stack(const struct vmt_group *group)
{
    return group->has_stack;
}

static void free_group(struct vmt_group *group)
{
    for (size_t at = 0; at < group->members.count; at++)
        if (group->members.at[at].target)
            vmt_target_free(group->members.at[at].target);
    vmt_ticker_free(group->ticker);
    free(group->members.at);
    free(group);
}

static bool add_named(struct vmt_group *group, pid_t pid)
{
    for (size_t at = 0; at < group->members.count; at++)
        if (group->members.at[at].process.pid == pid)
            return true;
    struct member *member = VMT_APPEND(group->members);
    *member = (struct member){.process.pid = pid, .named = true};
    bool exists = vmt_process_identify(pid, &member->process);
    enum vmt_attempt attempt = exists && group->options->children ? VMT_FOUND : VMT_NAMED;
    /* A master that cannot be recorded may have workers that can. */
    return attach(group, member, attempt) != VMT_REFUSED || attempt != VMT_NAMED;
}

struct vmt_group *vmt_group_open(const struct vmt_attach_options *options, struct vmt_sink sink)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    struct vmt_group *group = vmt_allocate(1, sizeof *group);
    group->options = options;
    group->sink = sink;
    for (size_t at = 0; at < sizeof endings / sizeof *endings; at++)
        sigaction(endings[at], &(struct sigaction){.sa_handler = interrupt, .sa_flags = SA_RESTART},
                  NULL);
    for (size_t at = 0; at < options->count; at++) {
        if (!add_named(group, options->pids[at])) {
            free_group(group);
            return NULL;
        }
    }
    /* Only once all are attached, so that a script can wait for the first file. */
    if (options->children)
        search(group);
    for (size_t at = 0; at < group->members.count; at++)
        if (!group->members.at[at].named)
            attach(group, &group->members.at[at], VMT_FOUND);
    for (size_t at = 0; at < group->members.count; at++)
        if (group->members.at[at].target)
            begin(group, &group->members.at[at]);
    return group;
}

int vmt_group_close(struct vmt_group *group)
{
    for (size_t at = 0; at < group->members.count; at++)
        if (group->members.at[at].target)
            group->members.at[at].target->recorder->stop(group->members.at[at].target);
    for (size_t at = 0; at < group->members.count; at++)
        if (group->members.at[at].target)
            finish(group, &group->members.at[at]);
    int status = group->status;
    if (!group->attached)
        status = vmt_error("nothing was recorded: no engine could be attached to in process %d or "
                           "below it",
                           (int)group->options->pids[0]);
    else if (!group->has_result && !group->sink.live && !status)
        status = group->options->children
                     ? vmt_error("no process has shown a stack since the attach")
                     : VMT_FAILURE;
    free_group(group);
    return status;
}
