/* Joins turns into wholes. Private to this folder. */
#ifndef VMT_PROFILE_WHOLES_H
#define VMT_PROFILE_WHOLES_H

#include "profile/lane.h"

/* The lane's innermost task has begun, is joined to others, or has just been taken off. */
void vmt_whole_begin(struct vmt_feed *feed, struct vmt_lane *lane);
void vmt_whole_join(struct vmt_lane *lane, uint64_t first, uint64_t next);
void vmt_whole_end(struct vmt_feed *feed, struct vmt_lane *lane, const struct vmt_task *turn);
void vmt_whole_cancel(struct vmt_feed *feed, struct vmt_lane *lane, uint64_t id);
/* Tells all the lane's wholes as partial, and forgets them. */
void vmt_abandon_wholes(struct vmt_feed *feed, struct vmt_lane *lane);

#endif
