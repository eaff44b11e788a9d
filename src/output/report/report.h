/* The views of `vmtap report`, and what they share. */
#ifndef VMT_OUTPUT_REPORT_REPORT_H
#define VMT_OUTPUT_REPORT_REPORT_H

#include "output/summary.h"
#include "output/table.h"
#include "profile/runs.h"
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
    const struct vmt_runs *runs; /* of a side of a diff that has several */
    const char *problem;         /* set by a view that fails: a sentence that `argument` ends */
    /* Set with the summary. */
    struct vmt_sheet *sheet;
    unsigned values;               /* vmt_profile_values() */
    bool shows_waits, shows_calls; /* as columns beside those of `value` */
    uint64_t rows;                 /* that its tables had to show */
};

/* Returns false after the source has reported a failure, or with `problem` set. */
typedef bool vmt_write_report(struct vmt_report *report);

vmt_write_report vmt_report_functions, vmt_report_tree, vmt_report_callers, vmt_report_lines,
    vmt_report_gc, vmt_report_alloc, vmt_report_tasks, vmt_report_counters, vmt_report_marks,
    vmt_report_compiles, vmt_report_threads;

bool vmt_report_read(struct vmt_report *report, const struct vmt_observer *observer);
/* Reads the files once more, for an observer that needs what the first reading found. */
bool vmt_report_reread(struct vmt_report *report, const struct vmt_observer *observer);

/* Opens `sheet`, and puts the summary on it. Close the sheet at the end. */
struct vmt_sheet *vmt_report_begin(struct vmt_report *report);
void vmt_report_summary(struct vmt_report *report);

/* Says how to rank by CPU, if most of the time is waiting. */
void vmt_report_hint(const struct vmt_report *report);

/* Which of a span's times a view adds up: the chosen value, if that is a time. */
static inline enum vmt_value vmt_report_time(const struct vmt_report *report)
{
    return report->value <= VMT_WAIT ? report->value : VMT_TIME;
}

/* The user's limit; otherwise `rows` for text, and none for JSON. */
size_t vmt_report_limit(const struct vmt_report *report, size_t rows);
/* Ends a table of `all` rows. The text says how many the limit left out, or `none`. */
void vmt_report_end_table(struct vmt_report *report, uint64_t limit, uint64_t all,
                          const char *none);

/* Fields, as in output/table.h. */
void vmt_put_label(const struct vmt_report *report, const char *key, const char *heading, int width,
                   uint32_t label);
/* An array with the outermost frame first, or prose with the innermost first. */
void vmt_put_stack(const struct vmt_report *report, const char *key, const char *before,
                   uint32_t node);
/* Only in JSON: the path, line and column of a function, as far as they are known. */
void vmt_put_place(const struct vmt_report *report, uint32_t label);
/* The text has it only if `shown`, and the profile has several contexts. */
void vmt_put_context(const struct vmt_report *report, uint32_t track, bool shown);
/* Only in JSON: each value that the profile has. */
void vmt_put_values(const struct vmt_report *report, const char *key,
                    const struct vmt_values *values);

#endif
