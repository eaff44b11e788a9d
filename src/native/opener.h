/* Opens the regular file that a recording names, where that is not this process's to resolve. */
#ifndef VMT_NATIVE_OPENER_H
#define VMT_NATIVE_OPENER_H

struct vmt_opener {
    int (*open)(const void *data, const char *path); /* -1 sets errno */
    const void *data;
};

#endif
