/*
 * Which function a label names.
 *
 * A function is its label's text, its source's path and its column. Labels that differ only in the
 * last two get texts that show as much of them as tells the labels apart.
 */
#ifndef VMT_PROFILE_NAMES_H
#define VMT_PROFILE_NAMES_H

#include "base/memory.h"
#include "format/reader.h"

/* The parts of `name (file:line:column)`, as lengths and pointers into it. What it lacks is 0. */
struct vmt_place {
    size_t name_length;
    const char *file;
    size_t file_length;
    uint32_t line, column;
};

struct vmt_place vmt_label_place(const char *text);

/* The name begins the label's text. The file is the whole path, where the recording has it. */
struct vmt_place vmt_text_place(const struct vmt_text *label);

/* Whether `pattern` is the text, its name, its `file:line`, or a shell pattern for one. */
bool vmt_label_matches(const char *text, const char *pattern);

/* The same for a frame, however much of its path and column `pattern` spells. */
bool vmt_text_matches(const struct vmt_text *label, const char *pattern);

/* The functions that share each text. Empty when zeroed. */
struct vmt_namesakes {
    uint32_t *newest; /* the label of each bucket, by the hash of its text; or 0 */
    size_t buckets;
    VMT_ARRAY(uint32_t) older; /* for each label seen so far: the one before in its bucket, or 0 */
    struct vmt_interner texts;
};

/* Replaces the texts that two functions share. Labels may be added between calls. */
void vmt_tell_apart(struct vmt_namesakes *namesakes, struct vmt_text *labels, size_t count);
void vmt_namesakes_clear(struct vmt_namesakes *namesakes);

#endif
