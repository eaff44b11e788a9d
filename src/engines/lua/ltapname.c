/* Names: the labels of Lua and C functions, and the sources of compiles. */
#define LUA_CORE

#include "lprefix.h"

#include "llex.h"
#include "lstate.h"

enum { NAME_BYTES = 1024, FIRST_NAME_SLOTS = 512 };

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
    luaO_chunkid(buffer, chunkname, length);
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
    while (*text && length < NAME_BYTES - 1)
        name[length++] = *text++;
    name[length] = '\0';
    return length;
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

void luaP_label(Proto *function, struct LexState *ls)
{
    char name[NAME_BYTES];
    char buffer[LUA_IDSIZE];
    const char *file = "?";
    if (function->source) {
        const char *source = getstr(function->source);
        file = source_name(source, tsslen(function->source), buffer);
        if (*source == '@' || file == source)
            file = short_path(file);
    }
    const char *own = function->linedefined == 0 ? "<main>" : NULL;
    function->label =
        vmtap_label_new(ls ? function_name(&ls->tap, name) : own, file, function->linedefined);
    vmtap_label_set_function(function->label, function);
}

static luaP_Name *find_slot(luaP_Name *names, unsigned mask, lua_CFunction function)
{
    unsigned slot = luaP_nameslot(function, mask);
    while (names[slot].function && names[slot].function != function)
        slot = (slot + 1) & mask;
    return &names[slot];
}

static int make_room(luaP_State *tap)
{
    if (tap->name_count < tap->name_mask / 2)
        return 1;
    unsigned mask = tap->name_mask ? tap->name_mask * 2 + 1 : FIRST_NAME_SLOTS - 1;
    luaP_Name *names = calloc((size_t)mask + 1, sizeof *names);
    if (!names)
        return 0;
    for (unsigned slot = 0; slot <= tap->name_mask; slot++)
        if (tap->names[slot].function)
            *find_slot(names, mask, tap->names[slot].function) = tap->names[slot];
    if (tap->name_mask)
        free(tap->names);
    tap->names = names;
    tap->name_mask = mask;
    return 1;
}

/* The first key that a function is stored under names it, until the first module that holds it. */
static void give_name(lua_State *L, lua_CFunction function, const char *name, int settled)
{
    luaP_State *tap = &G(L)->tap;
    if (tap->closed || !make_room(tap))
        return;
    luaP_Name *slot = find_slot(tap->names, tap->name_mask, function);
    if (slot->function && (slot->settled || !settled))
        return;
    tap->name_count += !slot->function;
    slot->replaced = slot->label;
    slot->label = vmtap_label_new(name, NULL, 0);
    slot->settled = settled;
    slot->function = function;
}

void luaP_name(lua_State *L, lua_CFunction function, const char *name)
{
    give_name(L, function, name, 1);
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
    if (function)
        give_name(L, function, key, 0);
}

void luaP_module(lua_State *L, const char *name)
{
    const TValue *module = s2v(luaP_slot(L->top) - 1);
    if (!ttistable(module))
        return;
    char whole[NAME_BYTES];
    size_t prefix = strcmp(name, "_G") ? append(whole, append(whole, 0, name), ".") : 0;
    const Table *table = hvalue(module);
    for (int index = 0; index < sizenode(table); index++) {
        const Node *node = &table->node[index];
        lua_CFunction function = c_function(&node->i_val);
        if (function && keyisshrstr(node)) {
            append(whole, prefix, getstr(keystrval(node)));
            give_name(L, function, whole, 1);
        }
    }
}

void luaP_freenames(luaP_State *tap)
{
    for (unsigned slot = 0; slot <= tap->name_mask; slot++) {
        if (tap->names[slot].function) {
            vmtap_label_free(tap->names[slot].label);
            vmtap_label_free(tap->names[slot].replaced);
        }
    }
    if (tap->name_mask)
        free(tap->names);
    vmtap_label_free(tap->unnamed);
}

void luaP_compile(lua_State *L, luaP_Compile *compile, const char *chunkname)
{
    compile->depth = luaP_depth(L);
    compile->source = source_name(chunkname, strlen(chunkname), compile->buffer);
    luaP_enter(L);
    vmtap_compile_begin(luaP_context(L), VMTAP_ID(L), compile->source);
}

void luaP_compiled(lua_State *L, const luaP_Compile *compile, int status)
{
    vmtap_compile_end(luaP_context(L), VMTAP_ID(L), compile->source, status);
    luaP_leave(L, compile->depth, LUA_OK);
}
