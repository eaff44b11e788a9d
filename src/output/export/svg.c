/* A flame graph as a picture: it has no script, so it also shows inside a README or a ticket. */
#include "output/export/common.h"
#include "output/summary.h"

#include <stdlib.h>
#include <string.h>

enum { WIDTH = 1200, MARGIN = 10, HEAD = 58, ROW = 17, PADDING = 3 };

static const double narrowest = 0.1;  /* pixels */
static const double character = 6.63; /* the width of one, in the font below */

static const char style[] =
    "<style>text{font:11px 'DejaVu Sans Mono',Menlo,Consolas,monospace;fill:#1c1c1c;"
    "white-space:pre}#title{font:bold 15px sans-serif}#note{font:12px sans-serif;fill:#555}"
    "g:hover rect{stroke:#1c1c1c}</style>\n";

struct box {
    uint32_t node, parent;
    const char *name;
};

struct graph {
    FILE *out;
    const struct vmt_profile *profile;
    enum vmt_value value;
    struct vmt_values *totals;
    VMT_ARRAY(struct box) boxes;
    double scale;
    uint32_t depth;
    uint64_t narrow; /* the value that lies in frames too narrow to draw */
};

static uint64_t total_of(const struct graph *graph, uint32_t node)
{
    return graph->totals[node].of[graph->value];
}

static bool is_drawn(const struct graph *graph, uint32_t node)
{
    return (double)total_of(graph, node) * graph->scale >= narrowest;
}

static int compare_boxes(const void *left, const void *right)
{
    const struct box *first = left, *second = right;
    if (first->parent != second->parent)
        return first->parent < second->parent ? -1 : 1;
    int order = strcmp(first->name, second->name);
    return order ? order : first->node < second->node ? -1 : 1;
}

/* Parents come before their children, and siblings are in the order of their names. */
static void choose_boxes(struct graph *graph)
{
    const struct vmt_tree *tree = &graph->profile->tree;
    for (uint32_t number = 1; number < tree->nodes.count; number++) {
        const struct vmt_node *node = &tree->nodes.at[number];
        if (!is_drawn(graph, number)) {
            vmt_add(&graph->narrow, node->self.of[graph->value]);
            continue;
        }
        *VMT_APPEND(graph->boxes) =
            (struct box){number, node->parent, vmt_tree_text(tree, node->label)};
        if (node->depth > graph->depth)
            graph->depth = node->depth;
    }
    if (graph->boxes.count > 0)
        qsort(graph->boxes.at, graph->boxes.count, sizeof *graph->boxes.at, compare_boxes);
}

static struct vmt_figure amount(const struct graph *graph, uint64_t value)
{
    return vmt_amount(graph->profile, graph->value, value);
}

/* The hue tells the kind of frame, and the shade follows from the name. */
static uint32_t color_of(enum vmt_kind kind, const char *name)
{
    static const uint8_t ends[][2][3] = {
        [VMT_KIND_FUNCTION] = {{247, 150, 96}, {250, 214, 100}},
        [VMT_KIND_GAP] = {{200, 200, 200}, {216, 216, 216}},
        [VMT_KIND_GC] = {{132, 200, 140}, {176, 222, 150}},
        [VMT_KIND_COMPILE] = {{196, 166, 232}, {212, 186, 240}},
        [VMT_KIND_NATIVE] = {{126, 176, 232}, {160, 214, 236}},
        [VMT_KIND_TEXT] = {{226, 220, 208}, {226, 220, 208}},
    };
    uint32_t hash = 0;
    for (; *name; name++)
        hash = (hash + (unsigned char)*name) * 2654435761U;
    uint32_t share = hash >> 24, color = 0;
    for (int part = 0; part < 3; part++)
        color =
            color << 8 | (ends[kind][0][part] * (255 - share) + ends[kind][1][part] * share) / 255;
    return color;
}

/* Writes as much as fits in `room` columns. A character beyond ASCII may take two. */
static void write_fitted(FILE *out, const char *name, size_t room)
{
    char *text = vmt_escaped(VMT_AS_TERMINAL, name, strlen(name));
    size_t columns = 0, cut = 0, at = 0;
    for (; text[at] && columns <= room; at++) {
        if ((text[at] & 0xc0) == 0x80)
            continue;
        if (columns < room)
            cut = at;
        columns += text[at] & 0x80 ? 2 : 1;
    }
    vmt_write_bytes(out, VMT_AS_XML, text, columns <= room ? at : cut);
    if (columns > room)
        fputs("&#8230;", out);
    free(text);
}

static void write_box(const struct graph *graph, uint32_t node, const char *name,
                      enum vmt_kind kind, double x)
{
    FILE *out = graph->out;
    uint64_t total = total_of(graph, node);
    double width = node ? (double)total * graph->scale : WIDTH - 2 * MARGIN;
    unsigned y = HEAD + (graph->depth - graph->profile->tree.nodes.at[node].depth) * ROW;
    fprintf(out, "<g data-value=\"%s\"><title>", vmt_decimal(total, 0).text);
    vmt_write_text(out, VMT_AS_XML, name);
    fprintf(out,
            "\n%s, %s</title><rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\" rx=\"1\" "
            "fill=\"#%06x\"/>",
            amount(graph, total).text, vmt_percent((double)total, (double)total_of(graph, 0)).text,
            x, y, width > 2 ? width - 0.5 : width, ROW - 1, (unsigned)color_of(kind, name));
    if (width >= 2 * PADDING + 3 * character) {
        fprintf(out, "<text x=\"%.2f\" y=\"%u\">", x + PADDING, y + ROW - 5);
        write_fitted(out, name, (size_t)((width - 2 * PADDING) / character));
        fputs("</text>", out);
    }
    fputs("</g>\n", out);
}

static void write_head(const struct graph *graph, const char *title)
{
    FILE *out = graph->out;
    unsigned height = HEAD + (graph->depth + 1) * ROW + MARGIN;
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<svg xmlns=\"http://www.w3.org/2000/svg\" "
            "width=\"%d\" height=\"%u\" viewBox=\"0 0 %d %u\" data-narrow=\"%s\">\n%s"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fdfcfa\"/>\n"
            "<text id=\"title\" x=\"%d\" y=\"24\">",
            WIDTH, height, WIDTH, height, vmt_decimal(graph->narrow, 0).text, style, MARGIN);
    write_fitted(out, title, 120);
    fprintf(out, "</text>\n<text id=\"note\" x=\"%d\" y=\"44\">Width is %s: %s in all.", MARGIN,
            graph->profile->unitless ? "the count" : vmt_value_names[graph->value].noun,
            amount(graph, total_of(graph, 0)).text);
    if (graph->narrow)
        fprintf(out, " Frames too narrow to draw hold %s.", amount(graph, graph->narrow).text);
    char *clocks = graph->value <= VMT_WAIT ? vmt_describe_clocks(graph->profile) : NULL;
    if (clocks) {
        fputs(" Clock: ", out);
        write_fitted(out, clocks, 60);
        putc('.', out);
    }
    free(clocks);
    char *losses = vmt_export_losses(graph->profile);
    fprintf(out, "%s%s</text>\n", losses ? " " : "", losses ? losses : "");
    free(losses);
}

static void write_graph(struct graph *graph, const char *title)
{
    const struct vmt_tree *tree = &graph->profile->tree;
    graph->totals = vmt_tree_totals(tree);
    uint64_t whole = total_of(graph, 0);
    graph->scale = whole ? (WIDTH - 2 * MARGIN) / (double)whole : 0;
    choose_boxes(graph);
    write_head(graph, title);
    write_box(graph, 0, "all", VMT_KIND_TEXT, MARGIN);

    /* For each node, where its next child begins. */
    double *next = vmt_allocate(tree->nodes.count, sizeof *next);
    next[0] = MARGIN;
    for (size_t at = 0; at < graph->boxes.count; at++) {
        const struct box *box = &graph->boxes.at[at];
        next[box->node] = next[box->parent];
        next[box->parent] += (double)total_of(graph, box->node) * graph->scale;
        write_box(graph, box->node, box->name,
                  tree->labels.at[tree->nodes.at[box->node].label].kind, next[box->node]);
    }
    fputs("</svg>\n", graph->out);
    free(next);
    free(graph->boxes.at);
    free(graph->totals);
}

bool vmt_export_svg(const struct vmt_export *job)
{
    struct vmt_profile *profile = vmt_profile_new();
    bool read = job->source->read(job->source, profile, NULL);
    if (read)
        write_graph(&(struct graph){.out = job->out, .profile = profile, .value = job->value},
                    job->title);
    vmt_profile_free(profile);
    return read;
}
