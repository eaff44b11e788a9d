/* Names: the labels of Lua and C functions, and the sources of compiles. */
#define LUA_CORE

#include "lprefix.h"

#include "llex.h"
#include "lopcodes.h"
#include "lstate.h"

#include <inttypes.h>
#include <stdio.h>

enum { NAME_BYTES = 1024 };

_Static_assert(sizeof(((luaP_Tokens *)0)->taken[0]) == sizeof(Token), "Lua's Token has changed");

/* Many hosts name a chunk by its bare path, which Lua would show as if it were the code. */
static int is_path(const char *chunkname, size_t length)
{
    return length > 4 && strcmp(chunkname + length - 4, ".lua") == 0 &&
           !strpbrk(chunkname, " \t\r\n");
}

static const char *source_name(const char *chunkname, size_t length, char buffer[LUA_IDSIZE])
{
    if (*chunkname == '@' || *chunkname == '=')
        return chunkname + 1;
    if (is_path(chunkname, length))
        return chunkname;
    luaP_chunkid(buffer, chunkname, length);
    return buffer;
}

/* The file's own name, and its folder too when that name is the init.lua of any package. */
static const char *short_path(const char *path)
{
    const char *name = strrchr(path, '/');
    if (!name)
        return path;
    if (strcmp(++name, "init.lua") == 0)
        for (name--; name > path && name[-1] != '/';)
            name--;
    return name;
}

/* The kind of the token that the parser took `back` tokens ago; 0 if that is forgotten. */
static int token(const luaP_Tokens *tokens, unsigned back)
{
    if (back > LUAP_TOKENS || back > tokens->count)
        return 0;
    return tokens->taken[(tokens->count - back) % LUAP_TOKENS].kind;
}

static const char *token_text(const luaP_Tokens *tokens, unsigned back)
{
    return getstr(tokens->taken[(tokens->count - back) % LUAP_TOKENS].value.text);
}

static size_t append(char name[NAME_BYTES], size_t length, const char *text)
{
    size_t added = strlen(text);
    if (added > NAME_BYTES - 1 - length)
        added = NAME_BYTES - 1 - length;
    memcpy(name + length, text, added);
    name[length + added] = '\0';
    return length + added;
}

/* The parser stands at the `(` of `function a.b:c(`, `a.b = function(` or `["a"] = function(`. */
static const char *function_name(const luaP_Tokens *tokens, char name[NAME_BYTES])
{
    int assigned = token(tokens, 1) == TK_FUNCTION;
    if (assigned && token(tokens, 2) != '=')
        return NULL;
    unsigned last = assigned ? 3 : 1;
    if (token(tokens, last) == ']' && token(tokens, last + 1) == TK_STRING &&
        token(tokens, last + 2) == '[')
        return token_text(tokens, last + 1);
    if (token(tokens, last) != TK_NAME)
        return NULL;
    unsigned first = last;
    while ((token(tokens, first + 1) == '.' || token(tokens, first + 1) == ':') &&
           token(tokens, first + 2) == TK_NAME && token(tokens, first + 3) != 0)
        first += 2;
    /* In `a, b = function() end, 1` the function is not b. */
    if (assigned && token(tokens, first + 1) == ',' && tokens->field != tokens->count - 1)
        return NULL;
    size_t length = append(name, 0, token_text(tokens, first));
    for (; first > last; first -= 2) {
        length = append(name, length, token(tokens, first - 1) == '.' ? "." : ":");
        length = append(name, length, token_text(tokens, first - 2));
    }
    return name;
}

/* Lua's own names, such as `=(load)`, stand for any number of chunks. */
static int is_named(const char *chunkname)
{
    return *chunkname == '=' && chunkname[1] != '(' && strcmp(chunkname, "=stdin") != 0;
}

/* Chunks without a name are told apart by what the reader has given when their first label is made.
 */
static const char *unnamed_path(luaP_Compile *compile, const char *file)
{
    /* At the end of the input, Lua counts below 0. */
    size_t unread = compile->input->n == SIZE_MAX ? 0 : compile->input->n;
    if (!*compile->unnamed_path)
        snprintf(compile->unnamed_path, sizeof compile->unnamed_path, "%.*s#%012" PRIx64,
                 LUA_IDSIZE, file, vmtap_label_hash_(compile->input->p, unread) >> 16);
    return compile->unnamed_path;
}

void luaP_label(lua_State *L, Proto *function, struct LexState *ls)
{
    luaP_Compile *compile = G(L)->tap.compile;
    char name[NAME_BYTES];
    char buffer[LUA_IDSIZE];
    const char *file = "?";
    const char *path = *compile->chunkname == '@' ? compile->source : NULL;
    if (function->source) {
        const char *source = getstr(function->source);
        path = file = source_name(source, tsslen(function->source), buffer);
        if (*source == '@' || file == source)
            file = short_path(file);
        else if (!is_named(source))
            path = NULL;
    }
    const char *own = function->linedefined == 0 ? "<main>" : NULL;
    /* Lua keeps no columns. This is that of the `(` which the lexer has just left. */
    size_t column = ls ? luaP_offset(ls->z) - ls->tap.line_start : 0;
    function->label =
        vmtap_label_new_at(ls ? function_name(&ls->tap, name) : own, file, function->linedefined,
                           path ? path : unnamed_path(compile, file), (int)(column & INT_MAX));
    vmtap_label_set_function(function->label, function);
}

/*
 * The first key that a function is stored under names it, until the first module that holds it.
 * Many classes have a `send`, so such a label gets a path: the function's place in its page, which
 * it keeps from run to run.
 */
static const char *name_by_key(lua_State *L, lua_CFunction function, const char *key)
{
    uint64_t address = VMTAP_ID(function);
    const char *label = vmtap_names_find(&G(L)->tap.names, address);
    const char *digits = "0123456789abcdef";
    const char path[] = {
        'C', '#', digits[address >> 8 & 15], digits[address >> 4 & 15], digits[address & 15], '\0'};
    return label ? label : vmtap_names_set(&G(L)->tap.names, address, key, path);
}

void luaP_name(lua_State *L, lua_CFunction function, const char *name)
{
    const char *label = vmtap_names_find(&G(L)->tap.names, VMTAP_ID(function));
    if (!label || vmtap_label_path(label))
        vmtap_names_set(&G(L)->tap.names, VMTAP_ID(function), name, NULL);
}

static lua_CFunction c_function(const TValue *value)
{
    if (ttislcf(value))
        return fvalue(value);
    return ttisCclosure(value) ? clCvalue(value)->f : NULL;
}

void luaP_stored(lua_State *L, const char *key)
{
    lua_CFunction function = c_function(s2v(luaP_slot(L->top) - 1));
    if (function && (!G(L)->tap.opens_library || *key == '_'))
        name_by_key(L, function, key);
}

/* Only these two store functions outside their modules, apart from metamethods. */
void luaP_library(lua_State *L, const char *name)
{
    G(L)->tap.opens_library = name && strcmp(name, "io") != 0 && strcmp(name, "package") != 0;
}

void luaP_storing_(lua_State *L)
{
    const TValue *key = s2v(luaP_slot(L->top) - 2);
    if (ttisstring(key))
        luaP_stored(L, luaP_text(key));
}

/* An error's handler also runs above a call instruction, but not in the slot of its function. */
static int is_called_by_code(const lua_State *L, const CallInfo *ci)
{
    /* 5.3 cannot describe a call that a host makes on top of a yield. */
    if (L->status == LUA_YIELD)
        return 0;
    const CallInfo *caller = luaP_below(ci, ci);
    const Instruction *next = isLua(caller) ? luaP_savedpc(L, caller, caller) : NULL;
    if (!next || next == clLvalue(s2v(luaP_slot(caller->func)))->p->code)
        return 0;
    return (GET_OPCODE(next[-1]) == OP_CALL || GET_OPCODE(next[-1]) == OP_TAILCALL) &&
           luaP_func(L, ci, ci) == luaP_registers(caller) + GETARG_A(next[-1]);
}

/* The name of a variable says too little: one `f` may hold any function. */
const char *luaP_clabel(lua_State *L, const CallInfo *ci, lua_CFunction function)
{
    const char *label = vmtap_names_find(&G(L)->tap.names, VMTAP_ID(function));
    if (label || !ci)
        return label ? label : G(L)->tap.unnamed;
    lua_Debug call = {.i_ci = luaP_activation(L, ci)};
    int named = is_called_by_code(L, ci) && lua_getinfo(L, "n", &call) && call.name &&
                (!strcmp(call.namewhat, "method") || !strcmp(call.namewhat, "field") ||
                 !strcmp(call.namewhat, "global")) &&
                strcmp(call.name, "?") != 0 && strcmp(call.name, "integer index") != 0;
    return name_by_key(L, function, named ? call.name : G(L)->tap.unnamed);
}

void luaP_module(lua_State *L, const char *name)
{
    const TValue *module = s2v(luaP_slot(L->top) - 1);
    G(L)->tap.opens_library = 0;
    if (!ttistable(module))
        return;
    char whole[NAME_BYTES];
    size_t prefix = strcmp(name, "_G") ? append(whole, append(whole, 0, name), ".") : 0;
    const Table *table = hvalue(module);
    struct vmtap_names *names = &G(L)->tap.names;
    uint64_t first_id = UINT64_MAX; /* of the labels made here */
    for (int index = 0; index < sizenode(table); index++) {
        const Node *node = &table->node[index];
        lua_CFunction function = c_function(&node->i_val);
        const char *key = function ? luaP_keytext(node) : NULL;
        if (!key)
            continue;
        append(whole, prefix, key);
        const char *label = vmtap_names_find(names, VMTAP_ID(function));
        /* A table's order changes from run to run, so of two keys in one module the lesser wins. */
        if (label && !vmtap_label_path(label) &&
            (vmtap_label_id(label) < first_id || strcmp(whole, label) >= 0))
            continue;
        label = vmtap_names_set(names, VMTAP_ID(function), whole, NULL);
        if (first_id == UINT64_MAX && label != vmtap_label_unknown())
            first_id = vmtap_label_id(label);
    }
}

void luaP_compile(lua_State *L, luaP_Compile *compile, const char *chunkname, const ZIO *input)
{
    compile->outer = G(L)->tap.compile;
    G(L)->tap.compile = compile;
    compile->thread = L;
    compile->depth = luaP_depth(L);
    compile->chunkname = chunkname;
    compile->input = input;
    *compile->unnamed_path = '\0';
    compile->source = source_name(chunkname, strlen(chunkname), compile->buffer);
    luaP_enter(L);
    vmtap_compile_begin(luaP_context(L), VMTAP_ID(L), compile->source);
}

void luaP_compiled(lua_State *L, const luaP_Compile *compile, int status)
{
    G(L)->tap.compile = compile->outer;
    vmtap_compile_end(luaP_context(L), VMTAP_ID(L), compile->source, status);
    luaP_leave(L, compile->depth, LUA_OK);
}
