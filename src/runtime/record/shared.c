#include "runtime/record/shared.h"

#include "runtime/os/log.h"

static struct vmt_stream *shared;

struct vmt_stream *vmt_shared_stream(struct vmt_spool *spool)
{
    VMT_ASSERT(vmt_ranks_held() & VMT_RANK_REGISTRY);
    if (!shared)
        shared = vmt_stream_open(spool, 0, NULL);
    if (!shared)
        vmt_spool_no_memory(spool);
    return shared;
}

void vmt_shared_close(void)
{
    vmt_stream_close(shared);
    shared = NULL;
}

void vmt_shared_emit(const struct vmt_record_settings *settings, struct vmt_record *record)
{
    record->time = vmt_clock_now(&settings->clock);
    if (vmt_shared_stream(settings->spool))
        vmt_stream_put(shared, record, NULL);
}

void vmt_shared_warn(const struct vmt_record_settings *settings, const char *text)
{
    vmt_log("%s", text);
    vmt_shared_emit(settings,
                    &(struct vmt_record){.type = VMT_NOTE, .text = text, .count = strlen(text)});
}
