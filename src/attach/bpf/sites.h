/* Which probes each mode needs, and the links that hold them. Only the tracer uses it. */
#ifndef VMT_ATTACH_BPF_SITES_H
#define VMT_ATTACH_BPF_SITES_H

#include "attach/probes.h"

#include <bpf/libbpf.h>

struct vmt_links {
    struct vmt_probe_link {
        struct bpf_link *link;
        uint64_t type; /* the bit of a probe's event type, or 0 */
    } * at;
    size_t count;
};

/* Keeps what a libbpf attach call returned. Like the calls below, returns 0 or a negative errno. */
int vmt_links_add(struct vmt_links *links, struct bpf_link *link);
void vmt_links_close_probes(struct vmt_links *links, uint64_t types);
void vmt_links_close(struct vmt_links *links);

enum vmt_stage {
    VMT_STAGE_EVENTS,
    /* The probes that the engine answers as soon as their semaphore rises: arm before these. */
    VMT_STAGE_STATE,
};

/* Whose probes to attach, and what for. */
struct vmt_site_choice {
    pid_t pid;
    bool trace, only_samples, alloc;
};

/* `*failed` gets the name of the probe that an error is about. */
int vmt_attach_sites(struct vmt_links *links, struct bpf_object *object,
                     const struct vmt_probe_file *file, const struct vmt_site_choice *choice,
                     enum vmt_stage stage, const char **failed);

/* Whether the probes of this loaded object would fire only in a process's main thread. */
bool vmt_sites_miss_threads(const struct bpf_object *object);

/* Starts a timer on each CPU. Its program ignores every thread but the target's engines. */
int vmt_attach_timers(struct vmt_links *links, struct bpf_object *object, uint64_t interval);

#endif
