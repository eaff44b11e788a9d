/*
 * `when NAME` and the declarations of maps depend on what the whole program uses, so the program is
 * expanded again until a pass uses nothing new.
 */
#include "script/expand.h"

#include "base/message.h"
#include "base/text.h"

#include <fnmatch.h>
#include <stdlib.h>

/* Past these, a definition calls itself. */
enum { DEEPEST = 64, MOST_TOKENS = 1 << 20 };

/* What a `need` has computed, and the depth of the block in which that holds. */
struct computed {
    const struct vmt_definition *definition;
    int block;
};

struct expander {
    struct vmt_script_source *source;
    const struct vmt_engine_fit *fit;
    struct vmt_expansion *result;
    int status;
    VMT_ARRAY(const void *) used; /* definitions, and the interned names of maps */
    /* Of the place being expanded. */
    VMT_ARRAY(struct computed) computed;
    size_t scope; /* the first of those that is in sight */
    int block, nesting;
    bool in_probe, in_event, needs_stack;
    const struct vmt_token *cause;
    const struct vmt_token *replaced; /* the next token takes its spacing */
};

static void expand(struct expander *expander, struct vmt_tokens tokens);

static bool is_used(const struct expander *expander, const void *thing)
{
    for (size_t at = 0; at < expander->used.count; at++)
        if (expander->used.at[at] == thing)
            return true;
    return false;
}

static void use(struct expander *expander, const void *thing)
{
    if (!is_used(expander, thing))
        *VMT_APPEND(expander->used) = thing;
}

static void refuse(struct expander *expander, const struct vmt_token *token, const char *why)
{
    if (!expander->status)
        expander->status = vmt_token_error(token, "%s %s", token->text, why);
}

/* Takes `text`. */
static const char *keep(struct expander *expander, char *text)
{
    uint32_t number = vmt_intern(&expander->source->texts, text, strlen(text));
    free(text);
    return expander->source->texts.texts.at[number].text;
}

/* Writing tokens */

static bool is_printed(const struct vmt_script_source *source, const char *map)
{
    for (size_t at = 0; at < source->maps.count; at++)
        if (!strcmp(source->maps.at[at].keyword->text, "printed") &&
            !strcmp(source->maps.at[at].name->text, map))
            return true;
    return false;
}

/* The library's variables and maps get an underscore, which keeps them apart from a script's. */
static const char *spell(struct expander *expander, const struct vmt_token *token)
{
    const char *text = token->text;
    if (!token->file || !token->file->is_library ||
        (token->kind != VMT_TOKEN_VARIABLE && token->kind != VMT_TOKEN_MAP))
        return text;
    const char *prefix = is_printed(expander->source, text) ? expander->result->table_prefix : "_";
    return keep(expander, vmt_format("%c%s%s", *text, prefix, text + 1));
}

static struct vmt_tokens written(const struct expander *expander)
{
    return (struct vmt_tokens){expander->result->tokens.at, expander->result->tokens.count};
}

static void put(struct expander *expander, struct vmt_token token)
{
    vmt_token_array *out = &expander->result->tokens;
    struct vmt_token *last = out->count ? &out->at[out->count - 1] : NULL;
    token.text = spell(expander, &token);
    token.cause = expander->cause;
    if (expander->replaced) {
        token.spaced = expander->replaced->spaced;
        token.begins_line = expander->replaced->begins_line;
        expander->replaced = NULL;
    }
    if (token.kind == VMT_TOKEN_MAP)
        use(expander, token.text);
    if (token.kind == VMT_TOKEN_STRING && last && last->kind == VMT_TOKEN_STRING)
        last->text = keep(expander, vmt_format("%.*s%s", (int)strlen(last->text) - 1, last->text,
                                               token.text + 1));
    else
        *VMT_APPEND(*out) = token;
    expander->block += !strcmp(token.text, "{") - !strcmp(token.text, "}");
    while (expander->computed.count > expander->scope &&
           expander->computed.at[expander->computed.count - 1].block > expander->block)
        expander->computed.count--;
}

/* A leading space is spacing, and a leading newline begins a line. */
static void put_text(struct expander *expander, const char *text)
{
    bool spaced = *text == ' ' || *text == '\n';
    put(expander,
        (struct vmt_token){.text = text + spaced, .spaced = spaced, .begins_line = *text == '\n'});
}

/* The last token that is no comment, among the first `count`; or `count`. */
static size_t last_code(struct vmt_tokens tokens, size_t count)
{
    for (size_t at = count; at-- > 0;)
        if (tokens.at[at].kind != VMT_TOKEN_COMMENT)
            return at;
    return count;
}

static bool ends_statement(struct vmt_tokens tokens, size_t at)
{
    return vmt_token_is(tokens, at, ";") || vmt_token_is(tokens, at, "{") ||
           vmt_token_is(tokens, at, "}");
}

static bool between_statements(const struct expander *expander)
{
    struct vmt_tokens out = written(expander);
    return ends_statement(out, last_code(out, out.count));
}

/* Where the statement that is being written began. An `else` belongs to its `if`. */
static size_t statement_start(struct vmt_tokens out)
{
    size_t at = out.count;
    for (int depth = 0; at > 0; at--) {
        if (depth == 0 && ends_statement(out, at - 1) && !vmt_token_is(out, at, "else"))
            break;
        depth += vmt_token_is(out, at - 1, "}") - vmt_token_is(out, at - 1, "{");
    }
    return at;
}

static void reverse(struct vmt_token *from, struct vmt_token *to)
{
    for (; from < --to; from++) {
        struct vmt_token token = *from;
        *from = *to;
        *to = token;
    }
}

/* Moves what has been written since `since` to the earlier `place`. */
static void move_back(struct expander *expander, size_t since, size_t place)
{
    struct vmt_token *out = expander->result->tokens.at;
    size_t count = expander->result->tokens.count;
    reverse(out + place, out + since);
    reverse(out + since, out + count);
    reverse(out + place, out + count);
}

/* The words of the language. They call each other to at most DEEPEST. */
/* NOLINTBEGIN(misc-no-recursion) */

/* Expands whole statements. The last needs no semicolon in the source, but more may follow here. */
static void expand_statements(struct expander *expander, struct vmt_tokens tokens)
{
    size_t before = expander->result->tokens.count;
    expand(expander, tokens);
    if (last_code(written(expander), expander->result->tokens.count) >= before &&
        !between_statements(expander))
        put_text(expander, ";");
}

/* Appends the argument that `word` stands for. Returns false if it is no parameter. */
static bool substitute(vmt_token_array *body, const struct vmt_token *word,
                       struct vmt_tokens parameters, struct vmt_tokens arguments)
{
    size_t start = 0;
    for (size_t at = 0; at < parameters.count; at += 2) {
        size_t end = vmt_tokens_find(arguments, start, ",");
        if (!strcmp(parameters.at[at].text, word->text)) {
            for (size_t from = start; from < end; from++) {
                struct vmt_token *token = VMT_APPEND(*body);
                *token = arguments.at[from];
                if (from == start) {
                    token->spaced = word->spaced;
                    token->begins_line = word->begins_line;
                }
            }
            return true;
        }
        start = end + 1;
    }
    return false;
}

static size_t count_items(struct vmt_tokens list)
{
    size_t count = 0;
    for (size_t at = 0; at < list.count; at = vmt_tokens_find(list, at, ",") + 1)
        count++;
    return count;
}

static void call(struct expander *expander, const struct vmt_definition *definition,
                 struct vmt_tokens arguments)
{
    vmt_token_array body = {0};
    for (size_t at = 0; at < definition->body.count; at++)
        if (arguments.count == 0 ||
            !substitute(&body, &definition->body.at[at], definition->parameters, arguments))
            *VMT_APPEND(body) = definition->body.at[at];
    use(expander, definition);
    expand_statements(expander, (struct vmt_tokens){body.at, body.count});
    free(body.at);
}

/* Puts a word of the library's, where it has one. */
static void expand_word(struct expander *expander, const char *text)
{
    struct vmt_token word = {.text = text, .kind = VMT_TOKEN_WORD, .spaced = true};
    const struct vmt_definition *definition = vmt_source_define(expander->source, &word);
    if (definition && definition->is_inline)
        call(expander, definition, (struct vmt_tokens){0});
    else if (definition)
        expand(expander, (struct vmt_tokens){&word, 1});
}

/* `need(NAME)`: the inline runs before the statement, unless it has already. */
static void need(struct expander *expander, const struct vmt_token *name)
{
    const struct vmt_definition *definition = vmt_source_define(expander->source, name);
    if (!definition) {
        refuse(expander, name, "is not defined");
        return;
    }
    expander->needs_stack = true;
    for (size_t at = expander->scope; at < expander->computed.count; at++)
        if (expander->computed.at[at].definition == definition)
            return;
    vmt_token_array *out = &expander->result->tokens;
    const struct vmt_token *replaced = expander->replaced;
    size_t start = statement_start(written(expander));
    size_t begun = out->count - start;
    struct vmt_token *statement = vmt_allocate(begun + 1, sizeof *statement);
    memcpy(statement, out->at + start, begun * sizeof *statement);
    out->count = start;
    expander->replaced = NULL;
    call(expander, definition, (struct vmt_tokens){0});
    for (size_t at = 0; at < begun; at++)
        *VMT_APPEND(*out) = statement[at];
    free(statement);
    expander->replaced = replaced;
    *VMT_APPEND(expander->computed) = (struct computed){definition, expander->block};
}

/* A predicate becomes an `if`, which can have statements before it. */
static void expand_action(struct expander *expander, const struct vmt_clause *clause)
{
    if (clause->predicate.count == 0) {
        expand_statements(expander, clause->body);
        return;
    }
    expander->cause = clause->file->is_library ? expander->cause : clause->predicate.at;
    put_text(expander, "if");
    put_text(expander, " (");
    expand(expander, clause->predicate);
    put_text(expander, ")");
    put_text(expander, " {");
    expand_statements(expander, clause->body);
    put_text(expander, "}");
}

static bool handles(const struct vmt_clause *clause, const char *event)
{
    for (size_t at = 0; at < clause->points.count; at++)
        if (clause->points.at[at].event && !strcmp(clause->points.at[at].event, event))
            return true;
    return false;
}

/* `raise(NAME)`: the clauses for that event, each with nothing computed yet. */
static void raise_event(struct expander *expander, const char *event)
{
    for (size_t at = 0; at < expander->source->clauses.count; at++) {
        const struct vmt_clause *clause = &expander->source->clauses.at[at];
        struct expander outer = *expander;
        if (!handles(clause, event))
            continue;
        expander->scope = expander->computed.count;
        expander->in_event = strcmp(event, "BEGIN") != 0 && strcmp(event, "END") != 0;
        expand_action(expander, clause);
        expander->computed.count = expander->scope;
        expander->scope = outer.scope;
        expander->in_event = outer.in_event;
    }
}

static bool holds(const struct expander *expander, const struct vmt_token *word)
{
    if (!strcmp(word->text, "plain"))
        return expander->fit->plain;
    if (!strcmp(word->text, "in_probe"))
        return expander->in_probe;
    if (!strcmp(word->text, "in_event"))
        return expander->in_event;
    for (size_t at = 0; at < expander->source->clauses.count; at++)
        if (handles(&expander->source->clauses.at[at], word->text))
            return true;
    return is_used(expander, vmt_source_define(expander->source, word));
}

/* `when NAME... { } else { }`. Returns where it ends. */
static size_t expand_when(struct expander *expander, struct vmt_tokens tokens, size_t at)
{
    const struct vmt_token *keyword = &tokens.at[at];
    bool chosen = false;
    while (++at < tokens.count && tokens.at[at].kind == VMT_TOKEN_WORD)
        chosen |= holds(expander, &tokens.at[at]);
    for (;; at += 2, chosen = !chosen) {
        size_t end = vmt_tokens_find(tokens, at + 1, "}");
        if (!vmt_token_is(tokens, at, "{") || end >= tokens.count) {
            refuse(expander, keyword, "needs names and then a block");
            return tokens.count;
        }
        if (chosen)
            expand_statements(expander, vmt_tokens_between(tokens, at + 1, end));
        if (!vmt_token_is(tokens, at = end, "}") || !vmt_token_is(tokens, at + 1, "else"))
            return end;
    }
}

/* Fixes the types of maps, which bpftrace otherwise takes from their first use. */
static void declare_maps(struct expander *expander)
{
    for (size_t at = 0; at < expander->source->maps.count; at++) {
        const struct vmt_map_declaration *map = &expander->source->maps.at[at];
        const char *name = spell(expander, map->name);
        if (map->keys == 0 || !is_used(expander, name))
            continue;
        const char *entry = keep(expander, vmt_format("%s[$_zero", name));
        for (int key = 1; key < map->keys; key++)
            entry = keep(expander, vmt_format("%s, $_zero", entry));
        put_text(expander, keep(expander, vmt_format("%s] = $_zero; delete(%s])", entry, entry)));
        put_text(expander, ";");
    }
}

/* bpftrace prints each map that is not empty as it exits. */
static void clear_maps(struct expander *expander)
{
    const struct vmt_script_source *source = expander->source;
    for (size_t at = 0; at < source->maps.count; at++) {
        const struct vmt_map_declaration *map = &source->maps.at[at];
        const char *name = spell(expander, map->name);
        if (strcmp(map->keyword->text, "scratch") != 0 || !is_used(expander, name) ||
            (map->name->file->is_library && is_printed(source, map->name->text)))
            continue;
        put_text(expander, keep(expander, vmt_format("clear(%s)", name)));
        put_text(expander, ";");
    }
}

/* Returns false if `name` is nothing that the expander calls. */
static bool expand_call(struct expander *expander, const struct vmt_token *name,
                        struct vmt_tokens arguments)
{
    const struct vmt_definition *definition = vmt_source_define(expander->source, name);
    bool in_library = name->file && name->file->is_library;
    if (definition && !definition->is_inline)
        return false;
    if (definition && count_items(arguments) != count_items(definition->parameters))
        refuse(expander, name, "takes another number of arguments");
    else if (definition && !between_statements(expander))
        refuse(expander, name, "is a statement, and has no value");
    else if (definition)
        call(expander, definition, arguments);
    else if (in_library && !strcmp(name->text, "need"))
        need(expander, arguments.at);
    else if (in_library && !strcmp(name->text, "raise"))
        raise_event(expander, arguments.at->text);
    else if (in_library && !strcmp(name->text, "declare_maps"))
        declare_maps(expander);
    else if (in_library && !strcmp(name->text, "clear_maps"))
        clear_maps(expander);
    else
        return false;
    return true;
}

/* Expands what begins at `at`, and returns where it ends. */
static size_t expand_one(struct expander *expander, struct vmt_tokens tokens, size_t at)
{
    const struct vmt_token *token = &tokens.at[at];
    if (vmt_token_is(tokens, at, "when") && between_statements(expander))
        return expand_when(expander, tokens, at);
    if (token->kind == VMT_TOKEN_WORD && vmt_token_is(tokens, at + 1, "(")) {
        size_t end = vmt_tokens_find(tokens, at + 2, ")");
        if (expand_call(expander, token, vmt_tokens_between(tokens, at + 2, end)))
            return end + (vmt_token_is(tokens, end + 1, ";") && between_statements(expander));
    }
    const struct vmt_definition *definition = vmt_source_define(expander->source, token);
    if (!definition) {
        put(expander, *token);
    } else if (definition->is_inline) {
        refuse(expander, token, "needs ( ) after it");
    } else {
        use(expander, definition);
        expander->replaced = expander->replaced ? expander->replaced : token;
        expand(expander, definition->body);
        expander->replaced = NULL;
    }
    return at;
}

static void expand(struct expander *expander, struct vmt_tokens tokens)
{
    const struct vmt_token *cause = expander->cause;
    if (tokens.count > 0 &&
        (expander->nesting == DEEPEST || expander->result->tokens.count > MOST_TOKENS))
        refuse(expander, tokens.at, "is part of a definition that expands without end");
    expander->nesting++;
    for (size_t at = 0; at < tokens.count && !expander->status; at++) {
        const struct vmt_script_file *file = tokens.at[at].file;
        /* A token may be a copy that does not last, so the cause is the file's own. */
        if (file && !file->is_library)
            expander->cause = vmt_token_at(file, tokens.at[at].offset);
        at = expand_one(expander, tokens, at);
    }
    expander->nesting--;
    expander->cause = cause;
}

/* NOLINTEND(misc-no-recursion) */

/* Clauses */

static bool has_probe(const struct vmt_engine_fit *fit, const char *pattern)
{
    for (size_t file = 0; file < fit->file_count; file++)
        for (size_t at = 0; at < fit->files[file].site_count; at++)
            if (fnmatch(pattern, fit->files[file].sites[at].name, 0) == 0)
                return true;
    return false;
}

/* Whether the engine can fire it. */
static bool keeps_point(struct expander *expander, const struct vmt_attach_point *point)
{
    const struct vmt_engine_fit *fit = expander->fit;
    bool of_script = !point->start->file->is_library;
    if (!point->probe)
        return true;
    /* A trace that begins with the process needs no replay, which costs a trap for each frame. */
    if (!of_script && !strcmp(point->probe, "stack__frame") &&
        (fit->from_start || fit->probes_only))
        return false;
    if (fit->file_count == 0 || has_probe(fit, point->probe))
        return true;
    if (of_script && !fit->lenient && !strchr(point->probe, '*') && !expander->status)
        expander->status =
            vmt_token_error(point->start, "%s has no probe %s; vmtap list shows what it has",
                            fit->files->name, point->probe);
    return false;
}

/* With -p, a star is each file of the process. So no path, which the process chose, is in the text.
 */
static void put_point(struct expander *expander, const struct vmt_attach_point *point)
{
    bool any_file = point->probe && !expander->fit->plain;
    expander->cause = point->start->file->is_library ? NULL : point->start;
    put_text(expander, keep(expander, any_file ? vmt_format("\nusdt:*:vmtap:%s", point->probe)
                                               : vmt_format("\n%s", point->text)));
}

static bool prints_a_map(struct vmt_tokens tokens, size_t at)
{
    for (; at + 2 < tokens.count; at++)
        if (vmt_token_is(tokens, at, "print") && tokens.at[at + 2].kind == VMT_TOKEN_MAP)
            return true;
    return false;
}

/* The predicate of a clause whose body has been written. */
static void put_predicate(struct expander *expander, const struct vmt_clause *clause)
{
    if (clause->file->is_library && clause->predicate.count == 0)
        return;
    put_text(expander, "\n/");
    expander->replaced = &(const struct vmt_token){0};
    if (clause->file->is_library) {
        expand(expander, clause->predicate);
    } else {
        expand_word(expander, "attached");
        if (expander->needs_stack && !expander->in_probe) {
            put_text(expander, " &&");
            expand_word(expander, "in_engine_process");
        }
    }
    expander->replaced = NULL;
    put_text(expander, "/");
}

/* For the attach points from `first` until `last`. */
static void expand_points(struct expander *expander, const struct vmt_clause *clause, size_t first,
                          size_t last)
{
    vmt_token_array *out = &expander->result->tokens;
    size_t start = out->count;
    size_t points = 0;
    expander->in_probe = true;
    expander->needs_stack = false;
    expander->cause = NULL;
    if (first == 0)
        expand(expander, clause->comments);
    for (size_t at = first; at < last; at++) {
        const struct vmt_attach_point *point = &clause->points.at[at];
        if (point->event || !keeps_point(expander, point))
            continue;
        if (points++)
            put_text(expander, ",");
        put_point(expander, point);
        expander->in_probe &= point->probe != NULL;
    }
    if (points == 0) {
        out->count = start;
        return;
    }
    size_t brace = out->count;
    put_text(expander, "\n{");
    if (clause->file->is_library)
        expand_statements(expander, clause->body);
    else
        expand_action(expander, clause);
    if (!expander->fit->plain && prints_a_map(written(expander), brace))
        expand_word(expander, "print_names");
    bool empty = last_code(written(expander), out->count) == brace;
    put_text(expander, "}");
    size_t end = out->count;
    put_predicate(expander, clause);
    move_back(expander, end, brace);
    if (empty && clause->file->is_library)
        out->count = start;
}

/*
 * bpftrace 0.17 numbers programs by their clause's whole list of probes, so two clauses that share
 * only some overwrite each other. Each probe therefore gets a clause of its own, but for a pattern,
 * which may match nothing and so cannot stand alone.
 */
static void expand_clause(struct expander *expander, const struct vmt_clause *clause)
{
    bool apart = clause->points.count > 1 && (!expander->fit->plain || clause->file->is_library);
    for (size_t at = 0; at < clause->points.count; at++)
        apart &= clause->points.at[at].probe && !strchr(clause->points.at[at].probe, '*');
    if (!apart)
        expand_points(expander, clause, 0, clause->points.count);
    for (size_t at = 0; apart && at < clause->points.count; at++)
        expand_points(expander, clause, at, at + 1);
}

static const char *choose_table_prefix(const struct vmt_script_source *source)
{
    for (size_t at = 0; at < source->script->tokens.count; at++)
        if (is_printed(source, source->script->tokens.at[at].text))
            return "_";
    return "";
}

int vmt_expand(struct vmt_script_source *source, const struct vmt_engine_fit *fit,
               struct vmt_expansion *expansion)
{
    struct expander expander = {.source = source, .fit = fit, .result = expansion};
    *expansion = (struct vmt_expansion){.table_prefix = choose_table_prefix(source)};
    for (size_t known = SIZE_MAX; known != expander.used.count && !expander.status;) {
        known = expander.used.count;
        expansion->tokens.count = 0;
        for (size_t at = 0; at < source->clauses.count; at++)
            expand_clause(&expander, &source->clauses.at[at]);
    }
    free(expander.used.at);
    free(expander.computed.at);
    return expander.status;
}
