/*
 * compose FILE: writes the recording that standard input describes, one command a line.
 *
 * Words may be "quoted" and hold \xNN. Numbers may be durations (1.5ms) or sizes (4k). The clock
 * starts at 0, and only `at`, `pass`, `sample` and `synthetic` move it.
 *
 *   process MODE [KEY=VALUE...]   first; tick, signal, kernel or trace. Keys: pid, parent, start
 *                                 (after a fixed Unix time), interval, alloc, from, command, host
 *   context ID NAME [OS_THREAD]   opens a running context; `context ID` returns to it
 *   side                          turns to the stream that is no context's
 *   at TIME | pass TIME           sets or moves the clock
 *   stack [FRAME...]              outermost first; a frame may end with a place: TEXT@@COLUMN:PATH
 *   call FRAME | return           for a trace
 *   sample WEIGHT [WAIT]          moves the clock by its weight
 *   lose EVENTS | flush           starts a new block after a loss; writes all streams so far
 *   status [KEY=VALUE...]         timer_cpu, active, ticks, dropped_samples, cut_stacks
 *   unfinished                    leaves out the final status
 *   synthetic COUNT               about so many samples, or traced events, of a made-up program
 *                                 with pauses, tasks, marks, counters, compiles and allocations
 *   distinct COUNT                a sample in each of so many functions, a hundred to a file
 *
 * Any other line is a record from the table below, with the fields of format/records.h in order.
 */
#include "base/memory.h"
#include "format/stream.h"
#include "format/units.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static const char *const record_names[VMT_TYPE_LIMIT] = {
    [VMT_CONTEXT_FREE] = "context-free",
    [VMT_RUN] = "run",
    [VMT_THREAD] = "thread",
    [VMT_EXECUTE_BEGIN] = "execute-begin",
    [VMT_EXECUTE_END] = "execute-end",
    [VMT_GC_BEGIN] = "gc-begin",
    [VMT_GC_END] = "gc-end",
    [VMT_PHASE_BEGIN] = "phase-begin",
    [VMT_PHASE_END] = "phase-end",
    [VMT_COMPILE_BEGIN] = "compile-begin",
    [VMT_COMPILE_END] = "compile-end",
    [VMT_ALLOC] = "alloc",
    [VMT_FREE] = "free",
    [VMT_MOVE] = "move",
    [VMT_TASK_SCHEDULE] = "task-schedule",
    [VMT_TASK_CANCEL] = "task-cancel",
    [VMT_TASK_BEGIN] = "task-begin",
    [VMT_TASK_END] = "task-end",
    [VMT_TASK_JOIN] = "task-join",
    [VMT_MARK] = "mark",
    [VMT_COUNTER] = "counter",
    [VMT_NOTE] = "note",
};

enum { MAX_WORDS = VMT_MAX_DEPTH + 1, MAX_STREAMS = 256 };
static const uint64_t first_time = 5000000000;

static struct writer {
    uint64_t id;
    struct vmt_stream *stream;
    const char *frames[VMT_MAX_DEPTH];
    size_t depth;
} * writers[MAX_STREAMS], *writer;
static VMT_ARRAY(void *) allocations;
static struct vmt_spool *spool;
static struct vmt_record process, status;
static uint64_t now, latest, line_number;
static int fd;

static void require(bool condition, const char *problem)
{
    if (condition)
        return;
    fprintf(stderr, "compose: line %llu: %s\n", (unsigned long long)line_number, problem);
    exit(EXIT_FAILURE);
}

static void *lasting(void *memory)
{
    return *VMT_APPEND(allocations) = memory;
}

static uint64_t number(const char *word)
{
    char *end;
    uint64_t value = strtoull(word, &end, 0);
    require(!*end || vmt_parse_duration(word, &value) || vmt_parse_size(word, &value),
            "not a number");
    return value;
}

static const char *label(const char *text)
{
    size_t length = strlen(text);
    struct vmtap_label_head_ *head = lasting(vmt_allocate(sizeof *head + length + 1, 1));
    char *bytes = memcpy(head + 1, text, length + 1);
    char *place = strstr(bytes, "@@");
    if (place) {
        memmove(place + 1, place + 2, strlen(place + 2) + 1);
        *place = '\0';
    }
    enum vmt_kind kind = text[0] != '['               ? VMT_KIND_FUNCTION
                         : !strncmp(text, "[gc", 3)   ? VMT_KIND_GC
                         : !strcmp(text, "[compile]") ? VMT_KIND_COMPILE
                                                      : VMT_KIND_GAP;
    *head = (struct vmtap_label_head_){(uint32_t)length, kind, vmt_label_hash(kind, text, length)};
    return bytes;
}

static void put(struct vmt_record record)
{
    require(writer, "no context is open");
    struct vmt_stack stack = {writer->frames, writer->depth};
    uint32_t serial = writer->stream->serial;
    record.time = first_time + now;
    latest = now > latest ? now : latest;
    require(vmt_stream_put(writer->stream, &record, writer->id ? &stack : NULL), "no room");
    if (serial != writer->stream->serial)
        require(vmt_spool_drain(spool, fd, false) == 0, "cannot write");
}

static void call(const char *frame)
{
    require(writer && writer->depth < VMT_MAX_DEPTH, "cannot call here");
    writer->frames[writer->depth++] = frame;
    if ((process.as.process.mode & VMT_MODE_TRACE) &&
        !vmt_stream_call(writer->stream, first_time + now, frame))
        put((struct vmt_record){.type = VMT_CALL});
}

static void leave(void)
{
    require(writer && writer->depth, "cannot return here");
    writer->depth--;
    if ((process.as.process.mode & VMT_MODE_TRACE) &&
        !vmt_stream_return(writer->stream, first_time + now))
        put((struct vmt_record){.type = VMT_RETURN});
}

/* A trace's frames for pauses and compiles are pushed without a call. */
static void show(const char *frame)
{
    if (frame)
        writer->frames[writer->depth++] = frame;
    else
        writer->depth--;
    put((struct vmt_record){.type = VMT_STACK});
}

static void spend(uint64_t time, uint64_t wait)
{
    now += time;
    if (!(process.as.process.mode & VMT_MODE_TRACE))
        put((struct vmt_record){.type = VMT_SAMPLE, .as.sample = {time, wait}});
}

static void turn_to(uint64_t id, const char *name, uint64_t os_thread)
{
    size_t at = 0;
    while (at < MAX_STREAMS && writers[at] && writers[at]->id != id)
        at++;
    require(at < MAX_STREAMS, "too many contexts");
    writer = writers[at];
    if (writer)
        return;
    require(name || !id, "a new context needs a name");
    writer = writers[at] = lasting(vmt_allocate(1, sizeof *writer));
    writer->id = id;
    writer->stream =
        vmt_stream_open(spool, id, name ? lasting(vmt_copy_text(name, strlen(name))) : NULL);
    require(writer->stream, "no memory");
    if (id)
        put((struct vmt_record){.type = VMT_RUN, .as.run = {1, os_thread}});
}

static void synthetic_pause(uint64_t step, uint64_t heap, const char *mark_frame)
{
    put((struct vmt_record){.type = VMT_GC_BEGIN, .as.gc = {0, {"step"}, heap}});
    show(vmt_gc.text);
    put((struct vmt_record){.type = VMT_PHASE_BEGIN, .as.phase = {0, {"mark"}, 0, 0}});
    show(mark_frame);
    spend(step * (1 + heap % 7), 0);
    put((struct vmt_record){.type = VMT_PHASE_END, .as.phase = {0, {"mark"}, 0, 0}});
    show(NULL);
    put((struct vmt_record){.type = VMT_GC_END, .as.gc = {0, {"step"}, heap / 2}});
    show(NULL);
    put((struct vmt_record){.type = VMT_COUNTER, .as.counter = {{"heap"}, (int64_t)heap / 2, 0}});
}

static void synthetic_turn(uint64_t turn, uint64_t step)
{
    static const char *const names[] = {"timer", "request", "reply"};
    put((struct vmt_record){.type = VMT_TASK_SCHEDULE, .as.task = {turn + 1, {names[turn % 3]}}});
    if (turn)
        put((struct vmt_record){.type = VMT_TASK_END, .as.task = {turn, {names[(turn - 1) % 3]}}});
    put((struct vmt_record){.type = VMT_TASK_BEGIN, .as.task = {turn + 1, {names[turn % 3]}}});
    if (turn % 16)
        return;
    put((struct vmt_record){.type = VMT_MARK, .as.mark = {{"frame"}}, .text = "drawn", .count = 5});
    put((struct vmt_record){.type = VMT_COMPILE_BEGIN, .as.compile = {{"template.lua"}, 0}});
    show(vmt_compile.text);
    spend(step, 0);
    put((struct vmt_record){.type = VMT_COMPILE_END, .as.compile = {{"template.lua"}, 0}});
    show(NULL);
}

/* A random walk over a fixed tree of about 30,000 stacks, as many as luacheck has. */
static void synthetic(uint64_t count)
{
    enum { FUNCTIONS = 997, DEPTH = 12, LIVE = 4096 };
    bool tracing = process.as.process.mode & VMT_MODE_TRACE;
    uint64_t step = tracing ? 50 : process.as.process.interval;
    const char *functions[FUNCTIONS];
    const char *mark_frame = label("[gc: mark]");
    unsigned path[DEPTH + 1] = {1};
    size_t depth = 0;
    uint64_t random = 1;
    uint64_t pauses = 0;
    for (int at = 0; at < FUNCTIONS; at++) {
        char text[64];
        snprintf(text, sizeof text, "function%d (module%d.lua:%d)", at, at % 40, at + 1);
        functions[at] = label(text);
        /* Engines count their labels out, so these do not collide in the writer's cache. */
        ((struct vmtap_label_head_ *)(uintptr_t)functions[at])[-1].id = VMTAP_LABEL_FIRST_ID_ + at;
    }
    for (uint64_t done = 0; done < count; done++) {
        if (done % 1000 == 0)
            synthetic_turn(done / 1000, step);
        for (int moves = tracing ? 1 : 5; moves > 0; moves--) {
            random = random * 6364136223846793005U + 1442695040888963407U;
            if (depth == 0 || (depth < DEPTH && random >> 63)) {
                unsigned callee = (unsigned)(random >> 40) % (depth < 3 ? 3 : 2);
                path[depth + 1] = (path[depth] * 31 + callee) % FUNCTIONS;
                call(functions[path[++depth]]);
            } else {
                depth--;
                leave();
            }
        }
        spend(step, path[depth] % 16 ? 0 : step);
        /* Only shallow stacks collect, so that a longer run does not have a larger tree. */
        if (done / 2503 > pauses && depth <= 4) {
            synthetic_pause(step, (1 << 20) + (random >> 44), mark_frame);
            pauses++;
        }
        if (process.as.process.alloc_bytes && done % 16 == 0) {
            uint64_t address = 64 * (1 + (random >> 20) % LIVE);
            uint64_t bytes = 16 + path[depth];
            put((struct vmt_record){.type = VMT_FREE, .as.object.address = address});
            put((struct vmt_record){
                .type = VMT_ALLOC,
                .as.object = {address, bytes, {bytes % 2 ? "string" : "table"}, bytes}});
        }
    }
}

static void distinct(uint64_t count)
{
    for (unsigned long long at = 0; at < count; at++) {
        char text[160];
        snprintf(text, sizeof text,
                 "function%llu (module%llu.lua:%llu)@@15:/srv/app/lib/module%llu.lua", at, at / 100,
                 at % 100 + 1, at / 100);
        call(label(text));
        spend(process.as.process.interval, 0);
        leave();
    }
}

static void set_keys(char **words)
{
    const struct {
        const char *key;
        uint64_t *field, base;
    } keys[] = {{"pid", &process.as.process.pid, 0},
                {"parent", &process.as.process.parent_pid, 0},
                {"start", &process.as.process.unix_time, process.as.process.unix_time},
                {"interval", &process.as.process.interval, 0},
                {"alloc", &process.as.process.alloc_bytes, 0},
                {"from", &process.as.process.from, first_time},
                {"timer_cpu", &status.as.status.timer_cpu, 0},
                {"active", &status.as.status.active, 0},
                {"ticks", &status.as.status.ticks, 0},
                {"dropped_samples", &status.as.status.dropped_samples, 0},
                {"cut_stacks", &status.as.status.cut_stacks, 0},
                {0}};
    for (; *words; words++) {
        char *value = strchr(*words, '=');
        size_t at = 0;
        require(value, "expected KEY=VALUE");
        *value++ = '\0';
        while (keys[at].key && strcmp(keys[at].key, *words) != 0)
            at++;
        if (keys[at].key)
            *keys[at].field = keys[at].base + number(value);
        else if (!strcmp(*words, "command"))
            process.as.process.command.text = value;
        else if (!strcmp(*words, "host"))
            process.as.process.host.text = value;
        else
            require(false, "no such key");
    }
}

static void describe(char **words)
{
    static const char *const modes[] = {"tick", "signal", "kernel", "trace"};
    process = (struct vmt_record){.type = VMT_PROCESS,
                                  .time = first_time,
                                  .as.process = {.pid = 100,
                                                 .unix_time = UINT64_C(1700000000000000000),
                                                 .interval = 1000000,
                                                 .clock.text = "monotonic",
                                                 .command.text = "composed",
                                                 .host.text = "host"}};
    for (unsigned at = 0; at < 4; at++)
        if (!strcmp(words[0], modes[at]))
            process.as.process.mode = 1U << at;
    require(process.as.process.mode, "no such mode");
    set_keys(words + 1);
    process.as.process.mode |= process.as.process.from ? VMT_MODE_FLIGHT : 0;
    require(vmt_write_file_header(fd) == 0 && vmt_write_record(fd, &process) == 0, "cannot write");
}

static void write_status(bool final)
{
    status.type = VMT_STATUS;
    status.time = first_time + (now > latest ? now : latest);
    status.as.status.final = final;
    status.as.status.dropped_events = spool->dropped_events;
    require(vmt_spool_drain(spool, fd, true) == 0 && vmt_write_record(fd, &status) == 0,
            "cannot write");
}

static void put_named(char **words)
{
    struct vmt_record record = {.type = VMT_LABEL};
    while (record.type < VMT_TYPE_LIMIT &&
           (!record_names[record.type] || strcmp(record_names[record.type], words[0]) != 0))
        record.type++;
    const char *signature = vmt_signature(record.type);
    require(signature, "no such command, or too few words");
    for (size_t field = 0; signature[field] && *++words; field++) {
        if (signature[field] == 'T')
            record.text = *words, record.count = strlen(*words);
        else if (signature[field] == 'n')
            record.as.at[field].name.text = *words;
        else
            record.as.at[field].number = number(*words);
    }
    put(record);
}

static void obey(char **words, size_t count)
{
#define IS(command, least) (count > (least) && !strcmp(words[0], command))
    if (IS("process", 1))
        describe(words + 1);
    else if (IS("context", 1))
        turn_to(number(words[1]), words[2], count > 3 ? number(words[3]) : process.as.process.pid);
    else if (IS("side", 0))
        turn_to(0, NULL, 0);
    else if (IS("at", 1) || IS("pass", 1))
        now = number(words[1]) + (IS("pass", 1) ? now : 0);
    else if (IS("call", 1))
        call(label(words[1]));
    else if (IS("return", 0))
        leave();
    else if (IS("sample", 1))
        spend(number(words[1]), count > 2 ? number(words[2]) : 0);
    else if (IS("lose", 1) && writer)
        vmt_stream_lose(writer->stream, number(words[1]));
    else if (IS("flush", 0))
        require(vmt_spool_drain(spool, fd, true) == 0, "cannot write");
    else if (IS("synthetic", 1) && writer)
        synthetic(number(words[1]));
    else if (IS("distinct", 1) && writer)
        distinct(number(words[1]));
    else if (IS("status", 0))
        set_keys(words + 1), write_status(false);
    else if (IS("stack", 0) && writer) {
        for (writer->depth = 0; *++words;)
            writer->frames[writer->depth++] = label(*words);
        put((struct vmt_record){.type = VMT_STACK});
    } else {
        put_named(words);
    }
#undef IS
}

static size_t split(char *at, char **words)
{
    size_t count = 0;
    while (*(at += strspn(at, " \t\n")) && *at != '#') {
        require(count < MAX_WORDS, "too many words");
        char *to = words[count++] = at;
        for (bool quoted = false; *at && (quoted || !strchr(" \t\n", *at)); at++) {
            if (*at == '"') {
                quoted = !quoted;
            } else if (at[0] == '\\' && at[1] == 'x' && at[2] && at[3]) {
                *to++ = (char)strtoul((char[]){at[2], at[3], '\0'}, NULL, 16);
                at += 3;
            } else {
                *to++ = *at;
            }
        }
        at += *at != '\0';
        *to = '\0';
    }
    words[count] = NULL;
    return count;
}

int main(int argc, char **argv)
{
    static char *words[MAX_WORDS + 1];
    char *line = NULL;
    size_t room = 0;
    bool finished = true;
    require(argc == 2, "usage: compose FILE <DESCRIPTION");
    fd = open(argv[1], O_WRONLY | O_CREAT | O_TRUNC, 0600);
    spool = vmt_spool_new(1 << 30, false);
    require(fd >= 0 && spool, "cannot write");
    while (getline(&line, &room, stdin) > 0) {
        line_number++;
        size_t count = split(line, words);
        if (count && !strcmp(words[0], "unfinished"))
            finished = false;
        else if (count)
            obey(words, count);
    }
    if (finished)
        write_status(true);
    require(vmt_spool_drain(spool, fd, true) == 0 && close(fd) == 0, "cannot write");
    for (size_t at = 0; at < MAX_STREAMS && writers[at]; at++)
        vmt_stream_close(writers[at]->stream);
    vmt_spool_release(spool);
    while (allocations.count)
        free(allocations.at[--allocations.count]);
    free(allocations.at);
    free(line);
    return 0;
}
