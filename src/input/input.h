/* The files and filters that `report`, `export`, `diff` and `view` read. */
#ifndef VMT_INPUT_INPUT_H
#define VMT_INPUT_INPUT_H

#include "input/file.h"

/* Zero it, pass it the options, open it, read `source` as often as needed, and close it. */
struct vmt_input {
    struct vmt_source source;
    struct vmt_filter filter;
    const char *from, *to;
    enum vmt_value value; /* --value; also what the numbers of folded input are */
    bool value_given;
    bool with_source;  /* --source, for a page */
    bool children;     /* --children */
    bool needs_value;  /* refuse files that cannot have `value` */
    bool in_each_file; /* even if others have it */
    /* Filters that no stack passes are an error, unless this is set. Then `blank` tells of it. */
    bool shows_events, blank;
    uint64_t unit; /* the nanoseconds that a folded 1 stands for, or 0 */
    uint64_t origin, size;
    bool warned;
    size_t runs;
    /* If set, it is called once each named file has been read, with its children. */
    void (*after_run)(void *data, const struct vmt_profile *profile);
    void *data;
    VMT_ARRAY(struct vmt_file) files;
};

/* No paths means vmtap.rec, and `-` is standard input. Returns 0, or a status after reporting. */
int vmt_input_open(struct vmt_input *input, int count, char *const *paths);
void vmt_input_close(struct vmt_input *input);

/* Reports that the filters keep nothing. Returns VMT_FAILURE. */
int vmt_input_blank(const struct vmt_input *input);

/* The first file's name, with how many more there are. Free it. */
char *vmt_input_title(const struct vmt_input *input);

#endif
