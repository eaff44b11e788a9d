/* The words in which a page describes a profile and its contexts. */
#ifndef VMT_OUTPUT_PAGE_ABOUT_H
#define VMT_OUTPUT_PAGE_ABOUT_H

#include "output/page/pack.h"
#include "profile/profile.h"

/* Its name, a report's header, what one sample stands for, and the values that it has and lacks. */
void vmt_pack_about(struct vmt_pack *pack, const struct vmt_profile *profile);

/* As the options that would give it. */
void vmt_pack_filter(struct vmt_pack *pack, const struct vmt_filter *filter);

/* The whole path of a function's source, or nothing if its text shows all that is known. */
void vmt_pack_path(struct vmt_pack *pack, const struct vmt_text *label);

/* For each: a name that tells it from the others, its side, its end and how it was sampled. */
void vmt_pack_lanes(struct vmt_pack *pack, const struct vmt_profile *profile,
                    const struct vmt_track *lanes, size_t count, size_t side);

#endif
