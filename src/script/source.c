#include "script/source.h"

#include "base/message.h"
#include "base/paths.h"
#include "base/text.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <strings.h>

enum { LONGEST_SCRIPT = 1 << 20, MOST_KEYS = 16 };

static const char public_prefix[] = "vmtap_";

char *vmt_script_path(const char *name)
{
    /* In a build, then installed under any prefix. */
    static const char *const folders[] = {"scripts", "../share/" PACKAGE "/scripts", VMT_SCRIPTS,
                                          NULL};
    return vmt_find_installed(folders, name);
}

char *vmt_script_text(const char *path)
{
    FILE *file = fopen(path, "re");
    char *text = vmt_allocate(LONGEST_SCRIPT + 2, 1);
    size_t length = file ? fread(text, 1, LONGEST_SCRIPT + 1, file) : 0;
    const char *fault = NULL;
    if (!file || ferror(file))
        fault = strerror(errno);
    else if (strlen(text) != length)
        fault = "it has NUL bytes; a script is text in UTF-8";
    else if (length > LONGEST_SCRIPT)
        fault = "a script has at most 1 MiB";
    if (file)
        fclose(file);
    if (!fault)
        return text;
    vmt_error("cannot read %s: %s", path, fault);
    free(text);
    return NULL;
}

static bool is_public(const char *word)
{
    return !strncmp(word, public_prefix, sizeof public_prefix - 1);
}

const struct vmt_definition *vmt_source_define(const struct vmt_script_source *source,
                                               const struct vmt_token *word)
{
    const struct vmt_definition *found = NULL;
    bool in_script = word->file == source->script;
    for (size_t at = 0; word->kind == VMT_TOKEN_WORD && at < source->definitions.count; at++) {
        const struct vmt_definition *definition = &source->definitions.at[at];
        bool of_script = definition->name->file == source->script;
        /* A script's own definition replaces the library's. */
        if (!strcmp(definition->name->text, word->text) &&
            (is_public(word->text) || in_script == of_script) && (!found || of_script))
            found = definition;
    }
    return found;
}

/* Reading one file. Each parser takes the tokens from `*at` on, and steps past them. */

static int parse_file(struct vmt_script_source *source, const char *name, const char *text,
                      bool is_library);

static bool has_module(const struct vmt_script_source *source, const char *name)
{
    for (size_t at = 0; at < source->files.count; at++) {
        const struct vmt_script_file *file = source->files.at[at];
        const char *base = strrchr(file->name, '/');
        if (file->is_library && !strncmp(base + 1, name, strlen(name)) &&
            !strcmp(base + 1 + strlen(name), ".bt"))
            return true;
    }
    return false;
}

/* NOLINTNEXTLINE(misc-no-recursion): each module is read once */
static int use_module(struct vmt_script_source *source, const char *name,
                      const struct vmt_token *by)
{
    if (has_module(source, name))
        return 0;
    char *relative = vmt_format("bpftrace/library/%s.bt", name);
    char *path = vmt_script_path(relative);
    char *text = path ? vmt_script_text(path) : NULL;
    int status = text ? parse_file(source, relative, text, true) : VMT_FAILURE;
    if (!path && by)
        vmt_token_error(by, "the library has no part \"%s\"", name);
    else if (!path)
        vmt_error("%s is missing from " VMT_SCRIPTS "; install vmtap again", relative);
    free(relative);
    free(path);
    free(text);
    return status;
}

/* Takes what lies between the bracket at `*at` and its partner. */
static int parse_brackets(struct vmt_tokens all, size_t *at, const char pair[3],
                          struct vmt_tokens *inside)
{
    const char opening[] = {pair[0], '\0'};
    if (!vmt_token_is(all, *at, opening))
        return vmt_token_error(&all.at[*at - (*at == all.count)], "expected %s", opening);
    size_t end = vmt_tokens_find(all, *at + 1, pair + 1);
    if (end == all.count)
        return vmt_token_error(&all.at[*at], "this %s or a bracket after it is never closed",
                               opening);
    *inside = vmt_tokens_between(all, *at + 1, end);
    *at = end + 1;
    return 0;
}

static int parse_inline(struct vmt_script_source *source, struct vmt_tokens all, size_t *at)
{
    struct vmt_definition *definition = VMT_APPEND(source->definitions);
    *definition = (struct vmt_definition){.name = &all.at[*at + 1], .is_inline = true};
    *at += 2;
    int status = parse_brackets(all, at, "()", &definition->parameters);
    return status ? status : parse_brackets(all, at, "{}", &definition->body);
}

static int parse_maps(struct vmt_script_source *source, struct vmt_tokens line)
{
    for (size_t at = 1; at < line.count; at++) {
        struct vmt_map_declaration map = {.keyword = line.at, .name = &line.at[at]};
        size_t end = vmt_tokens_find(line, at, ",");
        if (end == at + 4 && vmt_token_is(line, at + 1, "["))
            map.keys = (int)strtol(line.at[at + 2].text, NULL, 10);
        if (map.name->kind != VMT_TOKEN_MAP || map.keys > MOST_KEYS ||
            (end != at + 1 && map.keys <= 0))
            return vmt_token_error(map.name, "expected a map, as in @name or @name[2]");
        *VMT_APPEND(source->maps) = map;
        at = end;
    }
    return 0;
}

/* `use`, `value` and the declarations of maps. */
/* NOLINTNEXTLINE(misc-no-recursion): each module is read once */
static int parse_line(struct vmt_script_source *source, struct vmt_tokens all, size_t *at)
{
    struct vmt_tokens line = vmt_tokens_between(all, *at, vmt_tokens_find(all, *at, ";"));
    *at += line.count + 1;
    if (*at > all.count)
        return vmt_token_error(line.at, "this line needs a ; at its end");
    if (vmt_token_is(line, 0, "use"))
        return line.count == 2 && line.at[1].kind == VMT_TOKEN_WORD
                   ? use_module(source, line.at[1].text, &line.at[1])
                   : vmt_token_error(line.at, "expected use NAME;");
    if (!vmt_token_is(line, 0, "value"))
        return parse_maps(source, line);
    if (!vmt_token_is(line, 2, "="))
        return vmt_token_error(line.at, "expected value NAME = EXPRESSION;");
    *VMT_APPEND(source->definitions) = (struct vmt_definition){
        .name = &line.at[1], .body = vmt_tokens_between(line, 3, line.count)};
    return 0;
}

/* A directive, a struct, or one of the declarations that newer bpftraces have. */
static int parse_preamble(struct vmt_script_source *source, struct vmt_tokens all, size_t *at)
{
    size_t start = (*at)++;
    struct vmt_tokens inside;
    if (all.at[start].kind != VMT_TOKEN_DIRECTIVE) {
        *at = vmt_tokens_find(all, start, "{;");
        if (!vmt_token_is(all, *at, ";") && parse_brackets(all, at, "{}", &inside))
            return VMT_FAILURE;
        *at += vmt_token_is(all, *at, ";");
    }
    *VMT_APPEND(source->preamble) = vmt_tokens_between(all, start, *at);
    return 0;
}

static void parse_point(struct vmt_tokens all, size_t *at, struct vmt_attach_point *point)
{
    static const char *const prefixes[] = {"usdt:$1:vmtap:", "usdt:*:vmtap:", "usdt::vmtap:"};
    *point = (struct vmt_attach_point){.start = &all.at[*at]};
    do
        ++*at;
    while (*at < all.count && !all.at[*at].spaced && all.at[*at].kind != VMT_TOKEN_COMMENT &&
           !vmt_token_is(all, *at, ",") && !vmt_token_is(all, *at, "{"));
    const struct vmt_token *last = &all.at[*at - 1];
    point->text = vmt_copy_text(last->file->text + point->start->offset,
                                last->offset + strlen(last->text) - point->start->offset);
    for (size_t prefix = 0; prefix < sizeof prefixes / sizeof *prefixes; prefix++)
        if (!strncmp(point->text, prefixes[prefix], strlen(prefixes[prefix])))
            point->probe = point->text + strlen(prefixes[prefix]);
}

static void skip_comments(struct vmt_tokens all, size_t *at)
{
    while (*at < all.count && all.at[*at].kind == VMT_TOKEN_COMMENT)
        ++*at;
}

static int parse_clause(struct vmt_script_source *source, struct vmt_tokens comments,
                        struct vmt_tokens all, size_t *at)
{
    struct vmt_clause *clause = VMT_APPEND(source->clauses);
    *clause = (struct vmt_clause){.file = all.at->file, .comments = comments};
    for (bool more = true; more; skip_comments(all, at)) {
        if (*at == all.count || all.at[*at].kind != VMT_TOKEN_WORD)
            return vmt_token_error(&all.at[*at - (*at == all.count)], "expected a probe");
        parse_point(all, at, VMT_APPEND(clause->points));
        more = vmt_token_is(all, *at, ",");
        *at += more;
    }
    if (vmt_token_is(all, *at, "/")) {
        size_t start = *at;
        size_t end = *at = vmt_tokens_find(all, start, "{");
        while (all.at[--end].kind == VMT_TOKEN_COMMENT)
            continue;
        if (end <= start + 1 || !vmt_token_is(all, end, "/"))
            return vmt_token_error(&all.at[start], "expected /CONDITION/ and then {");
        clause->predicate = vmt_tokens_between(all, start + 1, end);
    }
    return parse_brackets(all, at, "{}", &clause->body);
}

static bool is_one_of(const char *word, const char *const *list)
{
    while (*list && strcmp(word, *list) != 0)
        list++;
    return *list;
}

/* NOLINTNEXTLINE(misc-no-recursion): each module is read once */
static int parse_file(struct vmt_script_source *source, const char *name, const char *text,
                      bool is_library)
{
    static const char *const lines[] = {"use", "value", "integers", "scratch", "printed", NULL};
    static const char *const preamble[] = {"struct", "union", "enum",  "config", "let",
                                           "import", "fn",    "macro", NULL};
    struct vmt_script_file *file = vmt_allocate(1, sizeof *file);
    *VMT_APPEND(source->files) = file;
    *file = (struct vmt_script_file){
        .name = vmt_format("%s", name), .text = vmt_format("%s", text), .is_library = is_library};
    int status = vmt_tokenize(file, &source->texts);
    struct vmt_tokens all = {file->tokens.at, file->tokens.count};
    size_t at = 0;
    if (!is_library) {
        source->script = file;
        if (all.count > 0 && all.at->kind == VMT_TOKEN_COMMENT)
            source->heading = &all.at[at++];
    }
    while (!status) {
        size_t start = at;
        skip_comments(all, &at);
        if (at >= all.count)
            break;
        const struct vmt_token *first = &all.at[at];
        if (vmt_token_is(all, at, "inline") && at + 1 < all.count)
            status = parse_inline(source, all, &at);
        else if (is_one_of(first->text, lines))
            status = parse_line(source, all, &at);
        else if (first->kind == VMT_TOKEN_DIRECTIVE || is_one_of(first->text, preamble))
            status = parse_preamble(source, all, &at);
        else
            status = parse_clause(source, vmt_tokens_between(all, start, at), all, &at);
    }
    return status;
}

/* Fitting the files together. */

/* The first event that matches `pattern` among those that the library raises, or NULL. */
static const char *raised(const struct vmt_script_source *source, const char *pattern)
{
    for (size_t number = 0; number < source->files.count; number++) {
        const struct vmt_script_file *file = source->files.at[number];
        struct vmt_tokens all = {file->tokens.at, file->tokens.count};
        for (size_t at = 0; file->is_library && at + 2 < all.count; at++)
            if (vmt_token_is(all, at, "raise") && fnmatch(pattern, all.at[at + 2].text, 0) == 0)
                return all.at[at + 2].text;
    }
    return NULL;
}

static int find_event(const struct vmt_script_source *source, struct vmt_attach_point *point)
{
    static const char prefix[] = "event:";
    if (!strncmp(point->text, prefix, sizeof prefix - 1)) {
        point->event = point->text + sizeof prefix - 1;
        if (point->start->file == source->script && !raised(source, point->event))
            return vmt_token_error(point->start, "nothing raises %s; does it need a `use` line?",
                                   point->text);
    } else if (point->start->file != source->script) {
        return 0;
    } else if (!strcasecmp(point->text, "BEGIN") || !strcasecmp(point->text, "END")) {
        point->event = strcasecmp(point->text, "END") ? "BEGIN" : "END";
    } else if (point->probe && strstr(point->probe, "__")) {
        point->event = raised(source, point->probe);
        if (point->event && strcmp(point->event, point->probe) != 0)
            return vmt_token_error(point->start, "with rebuilt stacks, name %s in full",
                                   point->event);
    }
    return 0;
}

/* The first `vmtap_` word of the script that has no meaning, or NULL. */
static const struct vmt_token *find_undefined(const struct vmt_script_source *source)
{
    for (size_t at = 0; at < source->script->tokens.count; at++) {
        const struct vmt_token *token = &source->script->tokens.at[at];
        bool in_name = at > 0 && !token->spaced && strchr(":/.>", *token[-1].text) &&
                       !token[-1].spaced && !token[-1].text[1];
        bool is_type = at > 0 && !strcmp(token[-1].text, "struct");
        if (is_public(token->text) && !in_name && !is_type && !vmt_source_define(source, token))
            return token;
    }
    return NULL;
}

/* At a call's own probe the published stack has not changed yet, and each call traps anyway. */
static bool probes_calls(const struct vmt_script_source *source)
{
    for (size_t at = 0; at < source->clauses.count; at++) {
        const struct vmt_clause *clause = &source->clauses.at[at];
        for (size_t point = 0; point < clause->points.count; point++)
            if (clause->points.at[point].probe &&
                !strncmp(clause->points.at[point].probe, "function__", strlen("function__")))
                return true;
    }
    return false;
}

/* The library's clauses keep their order, and come first. */
static void put_script_last(struct vmt_script_source *source)
{
    struct vmt_clause *clauses = source->clauses.at;
    for (size_t at = 0, kept = 0; at < source->clauses.count; at++) {
        struct vmt_clause clause = clauses[at];
        if (!clause.file->is_library)
            continue;
        memmove(clauses + kept + 1, clauses + kept, (at - kept) * sizeof clause);
        clauses[kept++] = clause;
    }
}

int vmt_source_read(struct vmt_script_source *source, const char *name, const char *text,
                    const struct vmt_engine_fit *fit)
{
    if (use_module(source, fit->in_namespace ? "namespace" : "ids", NULL) ||
        use_module(source, "core", NULL) || parse_file(source, name, text, false))
        return VMT_FAILURE;
    if (find_undefined(source) && !has_module(source, "stack") &&
        use_module(source, fit->probes_only || probes_calls(source) ? "rebuilt" : "published",
                   NULL))
        return VMT_FAILURE;
    const struct vmt_token *undefined = find_undefined(source);
    if (undefined)
        return vmt_token_error(
            undefined,
            "%s is not defined; scripts/README.md lists the library's words, and "
            "the `use` line that each needs",
            undefined->text);
    put_script_last(source);
    if (source->clauses.at[source->clauses.count - 1].file->is_library)
        return vmt_error("%s has no clause, so it would trace nothing", name);
    int status = use_module(source, "last", NULL);
    for (size_t at = 0; at < source->clauses.count; at++)
        for (size_t point = 0; !status && point < source->clauses.at[at].points.count; point++)
            status = find_event(source, &source->clauses.at[at].points.at[point]);
    return status;
}

void vmt_source_clear(struct vmt_script_source *source)
{
    for (size_t at = 0; at < source->clauses.count; at++) {
        for (size_t point = 0; point < source->clauses.at[at].points.count; point++)
            free(source->clauses.at[at].points.at[point].text);
        free(source->clauses.at[at].points.at);
    }
    for (size_t at = 0; at < source->files.count; at++) {
        free(source->files.at[at]->name);
        free(source->files.at[at]->text);
        free(source->files.at[at]->tokens.at);
        free(source->files.at[at]);
    }
    free(source->files.at);
    free(source->preamble.at);
    free(source->definitions.at);
    free(source->maps.at);
    free(source->clauses.at);
    vmt_interner_clear(&source->texts);
}
