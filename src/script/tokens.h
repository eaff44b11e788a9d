/* bpftrace's language as tokens, which remember where they were written. */
#ifndef VMT_SCRIPT_TOKENS_H
#define VMT_SCRIPT_TOKENS_H

#include "base/memory.h"

#include <stdbool.h>
#include <string.h>

enum vmt_token_kind {
    VMT_TOKEN_SIGN,
    VMT_TOKEN_WORD,     /* a name or a number */
    VMT_TOKEN_VARIABLE, /* $name */
    VMT_TOKEN_MAP,      /* @name */
    VMT_TOKEN_STRING,
    VMT_TOKEN_COMMENT,   /* only those between slash and star are kept */
    VMT_TOKEN_DIRECTIVE, /* a line for the preprocessor */
};

struct vmt_token {
    const char *text;
    enum vmt_token_kind kind;
    bool spaced, begins_line;
    const struct vmt_script_file *file; /* NULL if the expander made it */
    size_t offset;                      /* in the file */
    const struct vmt_token *cause;      /* in an expansion: the script's token that led to it */
};

struct vmt_tokens {
    const struct vmt_token *at;
    size_t count;
};

typedef VMT_ARRAY(struct vmt_token) vmt_token_array;

struct vmt_script_file {
    char *name;
    char *text;
    bool is_library;
    vmt_token_array tokens;
};

/* Fills `file->tokens`; `texts` holds their text. Returns an exit status, after reporting. */
int vmt_tokenize(struct vmt_script_file *file, struct vmt_interner *texts);

/* The file's token that begins at `offset`. */
const struct vmt_token *vmt_token_at(const struct vmt_script_file *file, size_t offset);

static inline bool vmt_token_is(struct vmt_tokens tokens, size_t at, const char *text)
{
    return at < tokens.count && !strcmp(tokens.at[at].text, text);
}

static inline struct vmt_tokens vmt_tokens_between(struct vmt_tokens tokens, size_t from, size_t to)
{
    return (struct vmt_tokens){tokens.at + from, to - from};
}

/* The first of the `signs` from `at` on that no bracket after `at` encloses; or `tokens.count`. */
size_t vmt_tokens_find(struct vmt_tokens tokens, size_t at, const char *signs);

/* Prints `FILE:LINE: message`, the line and a caret. Returns VMT_FAILURE. */
__attribute__((format(printf, 2, 3))) int vmt_token_error(const struct vmt_token *token,
                                                          const char *format, ...);

#endif
