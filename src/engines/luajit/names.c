/* Names: the labels of Lua functions, built-ins, C functions and the FFI's symbols. */
#include "tap.h"

#include "lj_lex.h"

#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>

/* Many hosts name a chunk by its bare path, which LuaJIT would show as if it were the code. */
static bool is_path(const char *chunkname)
{
    size_t length = strcspn(chunkname, " \t\r\n");
    return length > 4 && strcmp(chunkname + length - 4, ".lua") == 0;
}

const char *tap_source(const char *chunkname, char buffer[TAP_SOURCE_BYTES])
{
    enum { SHOWN = TAP_SOURCE_BYTES - sizeof "[string \"...\"]" };
    if (*chunkname == '@' || *chunkname == '=')
        return chunkname + 1;
    if (is_path(chunkname))
        return chunkname;
    size_t length = 0;
    while (length < SHOWN && (unsigned char)chunkname[length] >= ' ')
        length++;
    char *end = mempcpy(stpcpy(buffer, "[string \""), chunkname, length);
    stpcpy(stpcpy(end, chunkname[length] ? "..." : ""), "\"]");
    return buffer;
}

/* The file's own name, and its folder too when that name is the init.lua of any package. */
const char *tap_file(const char *chunkname, char buffer[TAP_SOURCE_BYTES])
{
    const char *source = tap_source(chunkname, buffer);
    const char *name = source == buffer || *chunkname == '=' ? NULL : strrchr(source, '/');
    if (!name)
        return source;
    if (strcmp(++name, "init.lua") == 0)
        for (name--; name > source && name[-1] != '/';)
            name--;
    return name;
}

/* The kind of the token that the parser took `back` tokens ago; 0 if that is forgotten. */
static int token(const TapLexer *tokens, unsigned back)
{
    if (back > TAP_TOKENS || back > tokens->count)
        return 0;
    return tokens->kinds[(tokens->count - back) % TAP_TOKENS];
}

static void append(TapName *name, const char *text)
{
    strncat(name->text, text, sizeof name->text - 1 - strlen(name->text));
}

static void append_token(TapName *name, const TapLexer *tokens, unsigned back)
{
    TValue value = {.u64 = tokens->values[(tokens->count - back) % TAP_TOKENS]};
    append(name, strVdata(&value));
}

/* The parser stands at the `(` of `function a.b:c(`, `a.b = function(` or `["a"] = function(`. */
void lj_tap_read_name(const LexState *lexer, TapName *name)
{
    const TapLexer *tokens = &lexer->tap;
    bool assigned = token(tokens, 1) == TK_function;
    unsigned last = assigned ? 3 : 1;
    unsigned first = last;
    name->column = (int)(((uintptr_t)lexer->p - tokens->line_start - 1) & INT_MAX);
    *name->text = '\0';
    if (assigned && token(tokens, 2) != '=')
        return;
    if (token(tokens, last) == ']' && token(tokens, last + 1) == TK_string &&
        token(tokens, last + 2) == '[')
        append_token(name, tokens, last + 1);
    if (token(tokens, last) != TK_name)
        return;
    while ((token(tokens, first + 1) == '.' || token(tokens, first + 1) == ':') &&
           token(tokens, first + 2) == TK_name && token(tokens, first + 3) != 0)
        first += 2;
    /* In `a, b = function() end, 1` the function is not b. */
    if (assigned && token(tokens, first + 1) == ',' && tokens->field != tokens->count - 1)
        return;
    for (append_token(name, tokens, first); first > last; first -= 2) {
        append(name, token(tokens, first - 1) == '.' ? "." : ":");
        append_token(name, tokens, first - 2);
    }
}

/* LuaJIT's own names, such as `=(load)`, stand for any number of chunks. */
static bool is_named(const char *chunkname)
{
    if (*chunkname == '=')
        return chunkname[1] != '(' && strcmp(chunkname, "=stdin") != 0;
    return *chunkname == '@' || is_path(chunkname);
}

/* Functions whose chunk has no name, or whose lines were stripped, are told apart by their
 * bytecode. */
void lj_tap_label(GCproto *proto, const TapName *name)
{
    const char *chunkname = proto_chunknamestr(proto);
    char buffer[TAP_SOURCE_BYTES];
    char unnamed[TAP_SOURCE_BYTES + sizeof "#0123456789ab"];
    const char *file = tap_file(chunkname, buffer);
    const char *path = unnamed;
    if (is_named(chunkname) && (name || proto->firstline || proto->numline))
        path = tap_source(chunkname, buffer);
    else
        snprintf(unnamed, sizeof unnamed, "%.*s#%012" PRIx64, TAP_SOURCE_BYTES, file,
                 vmtap_label_hash_((const char *)proto_bc(proto), proto->sizebc * sizeof(BCIns)) >>
                     16);
    bool is_main = proto->firstline == 0 && proto->numline > 0;
    proto->tap_label = vmtap_label_new_at(name      ? name->text
                                          : is_main ? "<main>"
                                                    : NULL,
                                          file, proto->firstline, path, name ? name->column : 0);
}

/* Some built-ins are bytecode, each in a chunk that has its name. */
void lj_tap_label_builtin(GCproto *proto)
{
    const char *own = proto_chunknamestr(proto);
    const char *module = !strcmp(own, "deg") || !strcmp(own, "rad") ? "math"
                         : !strcmp(own, "len")                      ? "string"
                                                                    : "table";
    char name[TAP_SOURCE_BYTES];
    snprintf(name, sizeof name, "%s.%s", module, own);
    vmtap_label_free(proto->tap_label);
    proto->tap_label = vmtap_label_new(name, NULL, 0);
}

void lj_tap_free_proto(GCproto *proto)
{
    vmtap_label_free(proto->tap_label);
}

static struct vmtap_names builtins;

/* From the name of its C function, such as io_method_read. */
static void name_builtin(uint64_t id, const char *function)
{
    static const char *const prefixes[][2] = {{"io_method_", "file:"},
                                              {"buffer_method_", "buffer:"},
                                              {"jit_util_", "jit.util."},
                                              {"jit_opt_", "jit.opt."},
                                              {"ffi_meta_", "ffi."},
                                              {"jit_profile_", "jit.profile."},
                                              {"ffi_clib_", "ffi.C."},
                                              {"ipairs_aux", "ipairs iterator"},
                                              {"ffi_callback_", "callback:"},
                                              {"string_gmatch_aux", "string.gmatch iterator"},
                                              {"coroutine_wrap_aux", "coroutine.wrap function"}};
    char name[TAP_SOURCE_BYTES];
    char *separator = strchr(memcpy(name, function, strlen(function) + 1), '_');
    if (separator)
        *separator = '.';
    for (size_t at = 0; separator && at < sizeof prefixes / sizeof *prefixes; at++) {
        size_t length = strlen(prefixes[at][0]);
        if (strncmp(function, prefixes[at][0], length) == 0)
            stpcpy(stpcpy(name, prefixes[at][1]), function + length);
    }
    vmtap_names_set(&builtins, id, name, NULL);
}

static void name_builtins(void)
{
    static const char *const functions[] = {
#define FFDEF(name) [FF_##name] = #name,
#include "lj_ffdef.h"
    };
    for (uint64_t id = FF_C + 1; id < FF__MAX; id++)
        name_builtin(id, functions[id]);
    vmtap_names_set(&builtins, FF_C, "<C function>", NULL);
    vmtap_names_set(&builtins, TAP_IN_TRACE, VMTAP_COMPILED, NULL);
    vmtap_names_set(&builtins, TAP_IN_RECORDER, "[trace recorder]", NULL);
    vmtap_names_set(&builtins, TAP_INLINED_UNKNOWN, "[inlined calls unknown]", NULL);
    vmtap_names_set(&builtins, TAP_IN_REGISTER, "[interpreted calls unknown]", NULL);
}

const struct vmtap_names *tap_builtins(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, name_builtins);
    return &builtins;
}

/* The first key names it. Many classes have a `send`: the place in its page tells them apart. */
void lj_tap_stored(lua_State *L, const char *key)
{
    const GCfunc *function = funcV(L->top - 1);
    struct vmtap_names *names = &tap_of(L)->names;
    if (!iscfunc(function) || vmtap_names_find(names, VMTAP_ID(function->c.f)))
        return;
    const char *digits = "0123456789abcdef";
    uint64_t address = VMTAP_ID(function->c.f);
    const char path[] = {
        'C', '#', digits[address >> 8 & 15], digits[address >> 4 & 15], digits[address & 15], '\0'};
    vmtap_names_set(names, address, key, path);
}

void lj_tap_foreign(lua_State *L, uint32_t type, const char *name)
{
    char text[VMTAP_LABEL_MAX + 1];
    if (vmtap_names_find(&tap_of(L)->names, TAP_FOREIGN(type)))
        return;
    snprintf(text, sizeof text, "C.%s", name);
    vmtap_names_set(&tap_of(L)->names, TAP_FOREIGN(type), text, NULL);
}
