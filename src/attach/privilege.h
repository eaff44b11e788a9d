/* What this process lacks for tracing. */
#ifndef VMT_ATTACH_PRIVILEGE_H
#define VMT_ATTACH_PRIVILEGE_H

enum vmt_need {
    VMT_NEED_BPF = 1,     /* to load programs and make maps */
    VMT_NEED_PERFMON = 2, /* to open perf events, and read a target's memory from BPF */
    VMT_NEED_PTRACE = 4,  /* to look into another user's process */
    VMT_NEED_ADMIN = 8    /* to attach uprobes on many kernels, and to open deleted files */
};

/*
 * Names the capabilities among `needs` that are not effective, as in `CAP_BPF and CAP_PERFMON`.
 * NULL if none is missing. The text lasts until the next call. Outside Linux it is `root`.
 */
const char *vmt_missing_capabilities(unsigned needs);

#endif
