/* The text that bpftrace runs for a script, and the way back from it to the script's own lines. */
#ifndef VMT_SCRIPT_PROGRAM_H
#define VMT_SCRIPT_PROGRAM_H

#include "script/expand.h"
#include "script/keys.h"

/*
 * When it names a process's frames, BCC 0.26 closes a descriptor whose number it has never set.
 * That may be bpftrace's output, or a map, which then prints as empty. With this, the number is
 * negative.
 */
#define VMT_BCC_TUNABLES "glibc.malloc.tcache_count=0:glibc.malloc.perturb=127"

struct vmt_bpftrace_program {
    char *text;
    size_t length;
    vmt_named_maps maps;
    struct vmt_script_source source;
    struct vmt_expansion expansion;
    /* The script's token that led to the text from each offset on, or NULL. */
    VMT_ARRAY(struct vmt_origin {
        size_t offset;
        const struct vmt_token *cause;
    })
    origins;
};

/* `name` is for messages. NULL after reporting. */
struct vmt_bpftrace_program *vmt_program_new(const char *name, const char *script,
                                             const struct vmt_engine_fit *fit);
void vmt_program_free(struct vmt_bpftrace_program *program);

/* Whether the script itself has this word. */
bool vmt_program_says(const struct vmt_bpftrace_program *program, const char *word);

/*
 * Takes a line of bpftrace's standard error, which names the program `stdin`. If it is about a line
 * of the script, reports it there. Returns false if the caller should show it.
 */
bool vmt_program_explain(const struct vmt_bpftrace_program *program, const char *line);

#endif
