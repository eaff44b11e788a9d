/*
 * Part of quickjs.c: the labels of functions.
 *
 * JavaScript names most functions at run time, or never. The parser notes what an anonymous
 * function is assigned to, and the label is made from that when its bytecode is finished. The
 * `name` property does not change.
 */

enum { VMT_JS_TEXT_BYTES = 1024 };

static const char *vmt_js_atom_text(JSRuntime *rt, char buffer[VMT_JS_TEXT_BYTES], JSAtom atom)
{
    return atom == JS_ATOM_NULL ? "" : JS_AtomGetStrRT(rt, buffer, VMT_JS_TEXT_BYTES, atom);
}

/* Script functions */

static JSFunctionDef *vmt_js_last_function(JSParseState *parser)
{
    return list_entry(parser->cur_func->child_list.prev, JSFunctionDef, link);
}

/* `role` is a prefix such as "get ". Either atom may be null. */
static void vmt_js_name_function(JSFunctionDef *function, const char *role, JSAtom owner,
                                 JSAtom name)
{
    char owner_buffer[VMT_JS_TEXT_BYTES];
    char name_buffer[VMT_JS_TEXT_BYTES];
    char *text = function->vmtap_name;
    size_t end = sizeof function->vmtap_name - 1;
    JSRuntime *rt = function->ctx->rt;
    int length =
        snprintf(text, end + 1, "%s%s%s%s", role, vmt_js_atom_text(rt, owner_buffer, owner),
                 owner && name ? "." : "", vmt_js_atom_text(rt, name_buffer, name));
    /* A name that was cut must not end inside a character. */
    while ((size_t)length >= sizeof function->vmtap_name && end > 0 && (text[end - 1] & 0x80))
        text[--end] = '\0';
}

/* The function that was just parsed is a member of a class or an object. */
static void vmt_js_name_member(JSParseState *parser, JSAtom owner, JSAtom name)
{
    JSFunctionDef *function = vmt_js_last_function(parser);
    const char *role = function->func_type == JS_PARSE_FUNC_GETTER   ? "get "
                       : function->func_type == JS_PARSE_FUNC_SETTER ? "set "
                                                                     : "";
    if (name != JS_ATOM_NULL)
        vmt_js_name_function(function, role, owner, name);
}

static void vmt_js_name_class(JSAtom name, JSFunctionDef *constructor, JSFunctionDef *fields,
                              JSFunctionDef *static_fields)
{
    vmt_js_name_function(constructor, name ? "" : "constructor", name, JS_ATOM_NULL);
    /* The engine places both initialisers at the start of the file. */
    if (fields) {
        vmt_js_name_function(fields, name ? "fields of " : "fields", name, JS_ATOM_NULL);
        fields->source_pos = constructor->source_pos;
    }
    if (static_fields) {
        vmt_js_name_function(static_fields, name ? "static fields of " : "static fields", name,
                             JS_ATOM_NULL);
        static_fields->source_pos = constructor->source_pos;
    }
}

/* An expression was just assigned to the property `field`, spelled from `target` to `end`. */
static void vmt_js_name_assigned(JSParseState *parser, JSAtom field, const uint8_t *target,
                                 const uint8_t *end)
{
    if (get_prev_opcode(parser->cur_func) != OP_set_name)
        return;
    JSFunctionDef *function = vmt_js_last_function(parser);
    const uint8_t *at = target;
    while (end > target && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    while (at < end && (*at == '.' || *at >= 0x80 || lre_js_is_ident_next(*at)))
        at++;
    if (at == end && (size_t)(end - target) < sizeof function->vmtap_name)
        snprintf(function->vmtap_name, sizeof function->vmtap_name, "%.*s", (int)(end - target),
                 (const char *)target);
    else
        vmt_js_name_function(function, "", JS_ATOM_NULL, field);
}

/* Any number of scripts are called <input> or <evalScript>. Returns the hash to put back. */
static uint64_t vmt_js_note_source(JSRuntime *rt, const char *file, const char *text, size_t length)
{
    uint64_t outer = rt->vmtap.source_hash;
    rt->vmtap.source_hash = file && *file == '<' ? vmtap_label_hash_(text, length) : 0;
    return outer;
}

/* `inferred` is used when the function has no name of its own. */
static void vmt_js_label_bytecode(JSContext *ctx, JSFunctionBytecode *bytecode,
                                  const char *inferred)
{
    char name_buffer[VMT_JS_TEXT_BYTES];
    char file_buffer[VMT_JS_TEXT_BYTES];
    const char *name = vmt_js_atom_text(ctx->rt, name_buffer, bytecode->func_name);
    char unnamed_path[VMTAP_LABEL_MAX];
    const char *file = NULL;
    int column;
    int line = find_line_num(ctx, bytecode, -1, &column);
    if (bytecode->has_debug)
        file = vmt_js_atom_text(ctx->rt, file_buffer, bytecode->debug.filename);
    bool unnamed = file && *file == '<' && ctx->rt->vmtap.source_hash;
    if (unnamed)
        snprintf(unnamed_path, sizeof unnamed_path, "%.150s#%012" PRIx64, file,
                 ctx->rt->vmtap.source_hash >> 16);
    bytecode->vmtap_label = vmtap_label_new_at(*name ? name : inferred, file, line,
                                               unnamed ? unnamed_path : file, column);
}

const char *vmt_js_label_or(JSValueConst function, const char *otherwise)
{
    JSFunctionBytecode *bytecode = JS_GetFunctionBytecode(function);
    return bytecode ? bytecode->vmtap_label : otherwise;
}

/* C functions */

/* Gives a C function that was just made the label `role owner.name`. */
static void vmt_js_qualify(JSRuntime *rt, JSValueConst function, const char *role,
                           const char *owner, const char *name)
{
    char text[VMT_JS_TEXT_BYTES];
    if (!JS_IsObject(function) || !*owner)
        return;
    uint32_t *slot = &JS_VALUE_GET_OBJ(function)->u.cfunc.vmtap_slot;
    snprintf(text, sizeof text, "%s%s%s%s", role, owner, *name == '[' ? "" : ".", name);
    vmt_js_slot_free(&rt->vmtap, *slot);
    *slot = vmt_js_slot_new(&rt->vmtap, text);
}

static void vmt_js_name_export(JSContext *ctx, JSValueConst function, JSAtom module,
                               const char *name)
{
    char buffer[VMT_JS_TEXT_BYTES];
    vmt_js_qualify(ctx->rt, function, "", vmt_js_atom_text(ctx->rt, buffer, module), name);
}

static const char *vmt_js_c_function_label(JSRuntime *rt, JSValueConst value)
{
    if (!JS_IsObject(value) || JS_VALUE_GET_OBJ(value)->class_id != JS_CLASS_C_FUNCTION)
        return NULL;
    return rt->vmtap.slots[JS_VALUE_GET_OBJ(value)->u.cfunc.vmtap_slot].label;
}

/* An object's own Symbol.toStringTag, read without running any code. */
static const char *vmt_js_string_tag(JSObject *object)
{
    JSProperty *property;
    JSShapeProperty *shape = find_own_property(&property, object, JS_ATOM_Symbol_toStringTag);
    int type = shape ? shape->flags & JS_PROP_TMASK : -1;
    if (type == JS_PROP_AUTOINIT && js_autoinit_get_id(property) == JS_AUTOINIT_ID_PROP) {
        const JSCFunctionListEntry *entry = property->u.init.opaque;
        return entry->def_type == JS_DEF_PROP_STRING ? entry->u.str : "";
    }
    if (type == JS_PROP_NORMAL && JS_VALUE_GET_TAG(property->u.value) == JS_TAG_STRING) {
        const JSString *tag = JS_VALUE_GET_STRING(property->u.value);
        for (uint32_t at = 0; at < tag->len; at++)
            if (tag->is_wide_char || tag->u.str8[at] >= 0x80)
                return "";
        return tag->len ? (const char *)tag->u.str8 : "";
    }
    return "";
}

static bool vmt_js_is(JSValueConst value, const JSObject *object)
{
    return JS_IsObject(value) && JS_VALUE_GET_OBJ(value) == object;
}

/* The class whose prototype `object` is, or NULL. */
static const char *vmt_js_class_of_prototype(JSContext *ctx, char buffer[VMT_JS_TEXT_BYTES],
                                             JSObject *object)
{
    JSRuntime *rt = ctx->rt;
    JSProperty *property;
    if (vmt_js_is(ctx->iterator_proto, object))
        return "Iterator";
    if (vmt_js_is(ctx->async_iterator_proto, object))
        return "AsyncIterator";
    for (int id = 1; id < rt->class_count; id++)
        if (vmt_js_is(ctx->class_proto[id], object))
            return vmt_js_atom_text(rt, buffer, rt->class_array[id].class_name);
    JSShapeProperty *shape = find_own_property(&property, object, JS_ATOM_constructor);
    if (shape && (shape->flags & JS_PROP_TMASK) == JS_PROP_NORMAL)
        return vmt_js_c_function_label(rt, property->u.value);
    return NULL;
}

/* Names a built-in as the standard does: Array.prototype.push, Array.from, Math.floor. */
static void vmt_js_name_builtin(JSContext *ctx, JSValueConst function, const char *role,
                                JSObject *holder, const char *name)
{
    char class_buffer[VMT_JS_TEXT_BYTES];
    char prototype[VMT_JS_TEXT_BYTES / 2];
    if (!JS_IsObject(function) || vmt_js_is(ctx->global_obj, holder))
        return;
    const char *owner = vmt_js_class_of_prototype(ctx, class_buffer, holder);
    if (owner) {
        snprintf(prototype, sizeof prototype, "%s.prototype", owner);
        owner = prototype;
    } else {
        owner = vmt_js_c_function_label(ctx->rt, JS_MKPTR(JS_TAG_OBJECT, holder));
    }
    vmt_js_qualify(ctx->rt, function, role, owner ? owner : vmt_js_string_tag(holder), name);
}
