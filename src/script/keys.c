#include "script/keys.h"

#include <stdlib.h>

/* The names of variables and maps that hold a node. A variable is one of a single clause. */
struct holder {
    const char *name;
    size_t clause;
};

struct search {
    struct vmt_tokens program;
    VMT_ARRAY(struct holder) holders;
    size_t clause;
};

/* Where the variable or map entry that begins at `at` ends. */
static size_t operand_end(struct vmt_tokens tokens, size_t at)
{
    return vmt_token_is(tokens, at + 1, "[") ? vmt_tokens_find(tokens, at + 2, "]") + 1 : at + 1;
}

static bool holds_node(const struct search *search, size_t at)
{
    /* The library's own; see stack.bt. */
    static const char *const results[] = {"$_stack", "$_function", "$_named"};
    const struct vmt_token *token = &search->program.at[at];
    for (size_t result = 0; result < sizeof results / sizeof *results; result++)
        if (!strcmp(token->text, results[result]))
            return true;
    for (size_t holder = 0; holder < search->holders.count; holder++)
        if (!strcmp(search->holders.at[holder].name, token->text) &&
            (token->kind == VMT_TOKEN_MAP || search->holders.at[holder].clause == search->clause))
            return true;
    return false;
}

static bool is_node(const struct search *search, size_t from, size_t to)
{
    return from < to && operand_end(search->program, from) == to && holds_node(search, from);
}

static void follow_assignment(struct search *search, size_t at)
{
    size_t sign = operand_end(search->program, at);
    if (vmt_token_is(search->program, sign, "=") && !holds_node(search, at) &&
        is_node(search, sign + 1, vmt_tokens_find(search->program, sign, ";}")))
        *VMT_APPEND(search->holders) = (struct holder){search->program.at[at].text, search->clause};
}

static enum vmt_merge merge_of(struct vmt_tokens program, size_t sign)
{
    bool assigns = vmt_token_is(program, sign, "=");
    if (vmt_token_is(program, sign, "+=") || vmt_token_is(program, sign, "++") ||
        (assigns &&
         (vmt_token_is(program, sign + 1, "count") || vmt_token_is(program, sign + 1, "sum"))))
        return VMT_MERGE_SUM;
    if (assigns && vmt_token_is(program, sign + 1, "max"))
        return VMT_MERGE_MAX;
    return assigns && vmt_token_is(program, sign + 1, "min") ? VMT_MERGE_MIN : VMT_MERGE_NEVER;
}

static void note_keys(const struct search *search, size_t at, vmt_named_maps *maps)
{
    const char *name = search->program.at[at].text + 1;
    size_t end = operand_end(search->program, at);
    struct vmt_tokens list = vmt_tokens_between(search->program, 0, end - 1);
    char *keys = vmt_allocate(end - at + 1, 1);
    for (size_t from = at + 2, count = 0, to; from < list.count; from = to + 1, count++) {
        to = vmt_tokens_find(list, from, ",");
        if (count > 0 && vmt_token_is(list, from, "$_resumer"))
            memcpy(keys + count - 1, "cro", sizeof "cro");
        else if (!keys[count])
            keys[count] = is_node(search, from, to) ? 'n' : '.';
    }
    struct vmt_named_map *map = (struct vmt_named_map *)vmt_named_map(maps, name, strlen(name));
    if (!map && strpbrk(keys, "nc")) {
        map = VMT_APPEND(*maps);
        *map = (struct vmt_named_map){.name = name, .keys = keys};
    } else {
        free(keys);
    }
    if (map && map->merge == VMT_MERGE_NEVER)
        map->merge = merge_of(search->program, end);
}

static int check_printf(const struct search *search, size_t at)
{
    struct vmt_tokens program = search->program;
    size_t end = vmt_tokens_find(program, at + 2, ")");
    for (size_t from = at + 2, to; from < end; from = to + 1) {
        to = vmt_tokens_find(program, from, ",)");
        if (is_node(search, from, to) || vmt_token_is(program, from, "$_resumer"))
            return vmt_token_error(&program.at[from],
                                   "a stack or a function has names only as the key of a map; "
                                   "vmtap_label is the running function as a string");
    }
    return 0;
}

int vmt_find_named_maps(struct vmt_tokens program, vmt_named_maps *maps)
{
    struct search search = {.program = program};
    int status = 0;
    for (size_t known = SIZE_MAX; known != search.holders.count && !status;) {
        int depth = 0;
        known = search.holders.count;
        search.clause = 0;
        for (size_t at = 0; at < program.count && !status; at++) {
            const struct vmt_token *token = &program.at[at];
            depth += vmt_token_is(program, at, "{") - vmt_token_is(program, at, "}");
            search.clause += depth == 0;
            if (!token->file || token->file->is_library)
                continue;
            if (token->kind == VMT_TOKEN_MAP || token->kind == VMT_TOKEN_VARIABLE)
                follow_assignment(&search, at);
            if (token->kind == VMT_TOKEN_MAP)
                note_keys(&search, at, maps);
            if (vmt_token_is(program, at, "printf") || vmt_token_is(program, at, "print"))
                status = check_printf(&search, at);
        }
    }
    free(search.holders.at);
    return status;
}

const struct vmt_named_map *vmt_named_map(const vmt_named_maps *maps, const char *name,
                                          size_t length)
{
    for (size_t at = 0; at < maps->count; at++)
        if (strlen(maps->at[at].name) == length && !memcmp(maps->at[at].name, name, length))
            return &maps->at[at];
    return NULL;
}

void vmt_named_maps_clear(vmt_named_maps *maps)
{
    for (size_t at = 0; at < maps->count; at++)
        free(maps->at[at].keys);
    free(maps->at);
}
