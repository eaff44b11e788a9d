/* Folded stacks: one line for each stack, in the order of its frames' text. */
#include "base/text.h"
#include "output/exporters.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct frame {
    const char *text;
    uint32_t node;
};

struct writer {
    const struct vmt_export *job;
    const struct vmt_tree *tree;
    const struct vmt_values *totals;
    char **texts; /* escaped, for each label */
    VMT_ARRAY(char) line;
};

static int by_text(const void *left, const void *right)
{
    return strcmp(((const struct frame *)left)->text, ((const struct frame *)right)->text);
}

static const char *text_of(struct writer *writer, uint32_t label)
{
    const char *text =
        *vmt_tree_text(writer->tree, label) ? vmt_tree_text(writer->tree, label) : "[unknown]";
    if (!writer->texts[label])
        writer->texts[label] = vmt_escaped(VMT_AS_FOLDED, text, strlen(text));
    return writer->texts[label];
}

/* The line holds the `length` bytes that come before a child of `parent`. */
static void write_children(struct writer *writer, uint32_t parent, size_t length)
{
    const struct vmt_node *nodes = writer->tree->nodes.at;
    enum vmt_value value = writer->job->value;
    VMT_ARRAY(struct frame) frames = {0};
    for (uint32_t node = nodes[parent].child; node; node = nodes[node].sibling)
        if (writer->totals[node].of[value])
            *VMT_APPEND(frames) = (struct frame){text_of(writer, nodes[node].label), node};
    if (frames.count)
        qsort(frames.at, frames.count, sizeof *frames.at, by_text);
    for (size_t at = 0; at < frames.count; at++) {
        uint32_t node = frames.at[at].node;
        size_t end = length + strlen(frames.at[at].text);
        VMT_EXTEND(writer->line, end + 1);
        memcpy(writer->line.at + length, frames.at[at].text, end - length);
        if (nodes[node].self.of[value]) {
            fwrite(writer->line.at, 1, end, writer->job->out);
            fprintf(writer->job->out, " %" PRIu64 "\n", nodes[node].self.of[value]);
        }
        writer->line.at[end] = ';';
        write_children(writer, node, end + 1);
    }
    free(frames.at);
}

bool vmt_export_folded(const struct vmt_export *job)
{
    struct vmt_profile *profile = vmt_profile_new();
    bool read = job->source->read(job->source, profile, NULL);
    if (read) {
        struct vmt_values *totals = vmt_tree_totals(&profile->tree);
        struct writer writer = {.job = job,
                                .tree = &profile->tree,
                                .totals = totals,
                                .texts = vmt_allocate(profile->tree.labels.count, sizeof(char *))};
        write_children(&writer, 0, 0);
        for (size_t label = 0; label < profile->tree.labels.count; label++)
            free(writer.texts[label]);
        free(writer.texts);
        free(writer.line.at);
        free(totals);
    }
    vmt_profile_free(profile);
    return read;
}
