/*
 * The parts of a Firefox profile that all its threads share. A node's stack is its number less 1.
 */
#ifndef VMT_OUTPUT_EXPORT_FIREFOX_TABLES_H
#define VMT_OUTPUT_EXPORT_FIREFOX_TABLES_H

#include "output/export/common.h"

/* The profile's categories begin with one for each enum vmt_kind of frame. */
enum { VMT_FIREFOX_TASK = VMT_KIND_TEXT, VMT_FIREFOX_MARK };

/* The string table begins with these, and goes on with the tree's labels. */
enum {
    VMT_FIREFOX_PAUSE_NAME,
    VMT_FIREFOX_COMPILE_NAME,
    VMT_FIREFOX_LOSS_NAME,
    VMT_FIREFOX_LABELS
};

/* A number that counts from 1, such as a node's, as an index or null. */
static inline struct vmt_figure vmt_firefox_index(uint32_t number)
{
    return number ? vmt_decimal(number - 1, 0) : (struct vmt_figure){"null"};
}

/* Each writes one member of the profile's object. */
void vmt_firefox_meta(struct vmt_json *json, const struct vmt_profile *profile, const char *title);
void vmt_firefox_shared(struct vmt_json *json, const struct vmt_tree *tree);

#endif
