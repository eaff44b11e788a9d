/*
 * serve-replay RECORDING PASSWORD-FILE: `vmtap serve` on a free port of loopback, with an attach
 * that plays a recording into the last second of the first window. It ends with its input.
 */
#include "attach/listen.h"
#include "base/clock.h"
#include "serve/scrapes.h"
#include "serve/serve.h"

#include <poll.h>
#include <unistd.h>

#define SECOND UINT64_C(1000000000)

struct vmt_group {
    const struct vmt_listener *listener;
    FILE *file;
    struct vmt_reader *reader;
    void *process;
    uint64_t first_time;
    struct vmt_record status;
    bool played;
};

static const char *path;

static uint64_t now(void)
{
    return vmt_nanoseconds(CLOCK_MONOTONIC);
}

/* The records' clock is an hour ahead, as in a time namespace. */
static void hand_over(struct vmt_group *group, struct vmt_record record, uint64_t time)
{
    record.time = time + 3600 * SECOND;
    group->listener->record(group->process, &record);
}

struct vmt_group *vmt_listen(const struct vmt_attach_options *options,
                             struct vmt_listener *listener)
{
    static struct vmt_group group = {.status.type = VMT_STATUS};
    struct vmt_record record;
    (void)options;
    group.listener = listener;
    group.file = vmt_must(fopen(path, "r"));
    group.reader = vmt_reader_new(group.file);
    if (vmt_reader_next(group.reader, &record) != VMT_READ_RECORD)
        return NULL;
    group.process = listener->begin(listener->data, 1, group.reader);
    group.first_time = record.time;
    hand_over(&group, record, now());
    return &group;
}

static void play(struct vmt_group *group, uint64_t start)
{
    for (struct vmt_record record; vmt_reader_next(group->reader, &record) == VMT_READ_RECORD;) {
        if (record.type == VMT_STATUS)
            group->status = record;
        else if (record.type != VMT_CONTEXT_FREE)
            hand_over(group, record, record.time - group->first_time + start);
    }
    group->played = true;
}

bool vmt_group_step(struct vmt_group *group, int fd, uint64_t deadline)
{
    struct pollfd inputs[] = {{STDIN_FILENO, POLLIN, 0}, {fd, POLLIN, 0}};
    uint64_t end = vmt_scrapes_next_end(group->listener->data);
    (void)deadline;
    poll(inputs, 2, 10);
    if (!group->played && end != UINT64_MAX) {
        while (now() < end)
            poll(NULL, 0, 1);
        play(group, end - SECOND * 9 / 10);
    }
    hand_over(group, group->status, now());
    return !inputs[0].revents;
}

int vmt_group_close(struct vmt_group *group)
{
    group->listener->end(group->process);
    vmt_reader_free(group->reader);
    return fclose(group->file);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    path = argv[1];
    return vmt_serve(&(struct vmt_serve_options){
        .attach.recording.interval_ns = 1000000, .address = "0", .password_file = argv[2]});
}
