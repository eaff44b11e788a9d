/* Where `vmtap serve` listens, and whom it lets in. */
#ifndef VMT_SERVE_ACCESS_H
#define VMT_SERVE_ACCESS_H

#include <stdbool.h>

enum { VMT_MAX_PASSWORD = 1024 };

struct vmt_access {
    int socket; /* it listens, and does not block */
    char address[96];
    bool is_loopback;
    char password[VMT_MAX_PASSWORD + 1]; /* padded with NULs */
};

/* Without a file it makes a password up. Returns an exit status, after reporting a failure. */
int vmt_access_open(struct vmt_access *access, const char *address, const char *password_file);

/* Its time does not depend on how much of the password is right. Either may be NULL. */
bool vmt_access_admits(const struct vmt_access *access, const char *user, const char *password);

#endif
