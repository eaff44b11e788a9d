/* The words in which a page describes a profile and its contexts. */
#ifndef VMT_OUTPUT_PAGE_ABOUT_H
#define VMT_OUTPUT_PAGE_ABOUT_H

#include "output/page/pack.h"
#include "profile/profile.h"

/* Its name, a report's header, and what one sample stands for in time and in bytes. */
void vmt_pack_about(struct vmt_pack *pack, const struct vmt_profile *profile);

/* A name that tells the lane from the profile's others. */
void vmt_pack_lane_name(struct vmt_pack *pack, const struct vmt_profile *profile,
                        const struct vmt_track *lane);

#endif
