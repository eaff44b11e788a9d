/* Opening a path that another process has named, as that process could. */
#ifndef VMT_ATTACH_ROOT_H
#define VMT_ATTACH_ROOT_H

#include <sys/types.h>

struct vmt_root;

/* Holds its root folder and its ids, which then outlast it. If it cannot, every open fails. */
struct vmt_root *vmt_root_of(pid_t pid);
void vmt_root_free(struct vmt_root *root);

/*
 * For reading: inside that root whatever links it meets, with no more than that user's rights, and
 * only a regular file. -1 sets errno. It changes this process's ids meanwhile, so no other thread
 * may be at work.
 */
int vmt_root_open(const struct vmt_root *root, const char *path);

#endif
