/* The `html` export: the files of web/, which the build embeds, around a payload. */
#include "output/exporters.h"
#include "output/page/payload.h"
#include "output/summary.h"

#include "page_text.h"

bool vmt_export_html(const struct vmt_export *job)
{
    if (!vmt_page_values[job->value]) {
        job->say("a page cannot show %s; --value may be time, cpu, wait, calls, bytes or live",
                 vmt_value_names[job->value].noun);
        return false;
    }
    struct vmt_side sides[VMT_MAX_SIDES] = {0};
    size_t count = 0;
    bool read = !job->before || vmt_side_read(&sides[count++], job->before);
    read = read && vmt_side_read(&sides[count++], job->source);
    if (read && job->with_source && !sides[count - 1].lines.places.count) {
        job->say("no sample has lines, so there is no source to show; record with --lines");
        read = false;
    }
    if (read) {
        fwrite(before_payload, 1, sizeof before_payload, job->out);
        vmt_write_payload(job->out, sides, count, job->value, job->with_source);
        fwrite(after_payload, 1, sizeof after_payload, job->out);
    }
    for (size_t side = 0; side < count; side++)
        vmt_side_clear(&sides[side]);
    return read;
}
