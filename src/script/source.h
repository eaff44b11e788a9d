/*
 * A bpftrace script and the parts of the library that it uses, as lists of what they declare.
 * scripts/README.md describes the language.
 */
#ifndef VMT_SCRIPT_SOURCE_H
#define VMT_SCRIPT_SOURCE_H

#include "attach/probes.h"
#include "script/tokens.h"

/* An `inline` or a `value`. */
struct vmt_definition {
    const struct vmt_token *name;
    bool is_inline;
    struct vmt_tokens parameters; /* with their commas */
    struct vmt_tokens body;
};

struct vmt_attach_point {
    const struct vmt_token *start;
    char *text;
    const char *probe; /* the end of `text`, if it names a probe of vmtap's; it may be a pattern */
    const char *event; /* if the library raises an event that takes its place */
};

struct vmt_clause {
    const struct vmt_script_file *file;
    struct vmt_tokens comments, predicate, body;
    VMT_ARRAY(struct vmt_attach_point) points;
};

/* One map of `integers`, `scratch` or `printed`. */
struct vmt_map_declaration {
    const struct vmt_token *keyword, *name;
    int keys; /* how many integer keys; 0 if the map has another type */
};

struct vmt_script_source {
    struct vmt_script_file *script;
    const struct vmt_token *heading; /* the comment that opens the script, or NULL */
    VMT_ARRAY(struct vmt_script_file *) files;
    VMT_ARRAY(struct vmt_tokens) preamble; /* what bpftrace wants before any clause */
    VMT_ARRAY(struct vmt_definition) definitions;
    VMT_ARRAY(struct vmt_map_declaration) maps;
    VMT_ARRAY(struct vmt_clause) clauses; /* in the order in which they are to be attached */
    struct vmt_interner texts;
};

/* The engine that a program is for. */
struct vmt_engine_fit {
    bool plain;                         /* the program runs by itself, and takes the file as $1 */
    const struct vmt_probe_file *files; /* without them, it is taken to have every probe */
    size_t file_count;
    bool probes_only;  /* it lacks the probes that need libvmtap, so stacks are rebuilt */
    bool from_start;   /* it has fired no probe yet */
    bool lenient;      /* a clause of the script's for a probe that it lacks is no error */
    bool in_namespace; /* the tracer runs in a pid namespace */
};

/* `source` starts zeroed. Returns an exit status, after reporting; clear the source either way. */
int vmt_source_read(struct vmt_script_source *source, const char *name, const char *text,
                    const struct vmt_engine_fit *fit);
void vmt_source_clear(struct vmt_script_source *source);

/* What a word means where it stands, or NULL. A script sees only the library's `vmtap_` words. */
const struct vmt_definition *vmt_source_define(const struct vmt_script_source *source,
                                               const struct vmt_token *word);

/* The path of one of the installed scripts, such as `bpftrace/source/gc.bt`, or NULL. Free it. */
char *vmt_script_path(const char *name);

/* A script's text, or NULL after reporting. Free it. */
char *vmt_script_text(const char *path);

#endif
