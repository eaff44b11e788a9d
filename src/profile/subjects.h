/* What the feed hands to activities.c, tasks.c, lines.c and objects.c. Private to this folder. */
#ifndef VMT_PROFILE_SUBJECTS_H
#define VMT_PROFILE_SUBJECTS_H

#include "profile/lane.h"

/* Each of these takes the records of one subject, at `lane->time`. */
void vmt_feed_activity(struct vmt_feed *feed, struct vmt_lane *lane,
                       const struct vmt_record *record);
void vmt_feed_task(struct vmt_feed *feed, struct vmt_lane *lane, const struct vmt_record *record);
void vmt_feed_lines(struct vmt_feed *feed, struct vmt_lane *lane, const struct vmt_record *record);
void vmt_feed_object(struct vmt_feed *feed, struct vmt_lane *lane, const struct vmt_record *record);

/* Each tells what is still open when a lane ends. */
void vmt_end_activities(struct vmt_feed *feed, struct vmt_lane *lane);
void vmt_end_tasks(struct vmt_feed *feed, struct vmt_lane *lane);
void vmt_end_objects(struct vmt_feed *feed, struct vmt_lane *lane);
void vmt_end_queue(struct vmt_feed *feed);

#endif
