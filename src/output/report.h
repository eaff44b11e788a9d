/* The views of `vmtap report`, and what they share. */
#ifndef VMT_OUTPUT_REPORT_H
#define VMT_OUTPUT_REPORT_H

#include "output/summary.h"
#include "profile/statistics.h"

#include <inttypes.h>
#include <stdlib.h>

struct vmt_report {
    FILE *out;
    struct vmt_source *source;
    struct vmt_profile *profile; /* new; the view reads into it */
    const char *argument;        /* of the view's option */
    bool json, by_total, value_given, slower_given, unicode;
    enum vmt_value value;
    size_t limit;       /* of rows: 0 for the view's own, and SIZE_MAX for none */
    uint32_t depth;     /* of a tree: 0 for the view's own */
    double min_percent; /* of a tree's total, for a row */
    uint64_t slower;
    const char *problem; /* set by a view that fails: a sentence that `argument` ends */
};

/* Returns false after the source has reported a failure, or with `problem` set. */
typedef bool vmt_write_report(struct vmt_report *report);

vmt_write_report vmt_report_functions, vmt_report_tree, vmt_report_callers, vmt_report_gc,
    vmt_report_alloc, vmt_report_tasks, vmt_report_counters, vmt_report_marks, vmt_report_compiles,
    vmt_report_threads;

bool vmt_report_read(struct vmt_report *report, const struct vmt_observer *observer);
/* Reads the files once more, for an observer that needs what the first reading found. */
bool vmt_report_reread(struct vmt_report *report, const struct vmt_observer *observer);

/* The summary comes first. In JSON, each member between these two begins with a comma. */
void vmt_report_begin(const struct vmt_report *report);
void vmt_report_end(const struct vmt_report *report);

/* The user's limit; otherwise `rows` for text, and none for JSON. */
size_t vmt_report_limit(const struct vmt_report *report, size_t rows);
/* In text, says how many rows the limit left out. */
void vmt_report_omitted(const struct vmt_report *report, uint64_t shown, uint64_t all);

/* A JSON array that is a member: begin, and before each element, `next` with its index. */
void vmt_report_list(const struct vmt_report *report, const char *key);
void vmt_report_next(const struct vmt_report *report, size_t index);

/* Each writes `before`, then a JSON value or text for a terminal. */
void vmt_report_label(const struct vmt_report *report, const char *before, uint32_t label);
/* An array with the outermost frame first, or a line with the innermost first. */
void vmt_report_stack(const struct vmt_report *report, const char *before, uint32_t node);
/* In text it writes nothing, not even `before`, unless the profile has several contexts. */
void vmt_report_context(const struct vmt_report *report, const char *before, uint32_t track);

/* The members count, total_ns, p50_ns, p99_ns and max_ns, without braces. */
void vmt_report_spread_json(const struct vmt_report *report, struct vmt_spread *spread);

/* Large ids are addresses, and read better in hexadecimal. */
struct vmt_figure vmt_id(uint64_t id);

#endif
