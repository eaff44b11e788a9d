/* The module "vmtap": the recorder's controls, marks, counters and tasks, for scripts. */
#include "engines/quickjs/tap.h"

#include <inttypes.h>
#include <stdio.h>

/* The engine fixes the parameters of every function here. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

/*
 * The only storage that a realm offers is a prototype for each class. Two classes have no
 * instances, and serve as tables that no script can reach: counters by name, and the names of tasks
 * by id.
 */
static JSClassID counter_class;
static JSClassID counter_table;
static JSClassID task_table;

static struct vmt_js *tap_of(JSContext *realm)
{
    return vmt_js_of(JS_GetRuntime(realm));
}

/* Controls */

/* Throws an Error that has `errno`, unless `status` is 0. */
static JSValue check_status(JSContext *realm, const char *call, int status)
{
    char message[200];
    if (status == 0)
        return JS_UNDEFINED;
    snprintf(message, sizeof message, "vmtap.%s: %s", call,
             status == -EALREADY ? "a recording is already running"
             : status == -ESRCH  ? "no recording is running"
                                 : strerror(-status));
    JSValue error = JS_NewError(realm);
    if (JS_IsException(error))
        return error;
    JS_SetPropertyStr(realm, error, "message", JS_NewString(realm, message));
    JS_SetPropertyStr(realm, error, "errno", JS_NewInt32(realm, -status));
    return JS_Throw(realm, error);
}

/* Throws, and returns NULL, unless `value` is a string. Free it with JS_FreeCString(). */
static const char *need_text(JSContext *realm, JSValueConst value, const char *what)
{
    size_t length = 0;
    const char *text = JS_IsString(value) ? JS_ToCStringLen(realm, &length, value) : NULL;
    if (text && strlen(text) == length)
        return text;
    JS_FreeCString(realm, text);
    JS_ThrowTypeError(realm, "vmtap: %s must be a string with no NUL", what);
    return NULL;
}

/* Throws, and returns false, unless `value` is a whole number or a BigInt that fits. */
static bool need_integer(JSContext *realm, JSValueConst value, const char *what, int64_t *integer)
{
    double number;
    bool fits = false;
    if (JS_IsNumber(value)) {
        fits = !JS_ToFloat64(realm, &number, value) && number >= -0x1p63 && number < 0x1p63 &&
               (double)(int64_t)number == number;
        *integer = fits ? (int64_t)number : 0;
    } else if (JS_IsBigInt(realm, value)) {
        JSValue wrapped =
            JS_ToBigInt64(realm, integer, value) ? JS_EXCEPTION : JS_NewBigInt64(realm, *integer);
        if (JS_IsException(wrapped))
            return false;
        fits = JS_StrictEq(realm, wrapped, value);
        JS_FreeValue(realm, wrapped);
    } else {
        JS_ThrowTypeError(realm, "vmtap: %s takes a number", what);
        return false;
    }
    if (!fits)
        JS_ThrowRangeError(realm, "vmtap: %s takes a whole number of at most 64 bits", what);
    return fits;
}

static bool set_option(JSContext *realm, struct vmtap_options *options, const char *name,
                       JSValueConst value)
{
    if (JS_IsUndefined(value) || (JS_IsBool(value) && !JS_ToBool(realm, value)))
        return true;
    if (strcmp(name, "path") == 0) {
        options->path = need_text(realm, value, "the path");
        return options->path != NULL;
    }
    if (JS_IsObject(value) || JS_IsNull(value)) {
        JS_ThrowTypeError(realm, "vmtap.start: %s must be a string, a number or a boolean", name);
        return false;
    }
    const char *text = JS_ToCString(realm, value);
    if (!text)
        return false;
    int status = vmtap_options_set(options, name, text);
    if (status == -ENOENT)
        JS_ThrowTypeError(realm, "vmtap.start: there is no option \"%s\"", name);
    else if (status != 0)
        JS_ThrowRangeError(realm, "vmtap.start: \"%s\" is not a value for %s", text, name);
    JS_FreeCString(realm, text);
    return status == 0;
}

/* The caller frees options->path, even after a failure. */
static bool read_options(JSContext *realm, struct vmtap_options *options, JSValueConst given)
{
    JSPropertyEnum *keys;
    uint32_t count;
    if (JS_IsUndefined(given))
        return true;
    if (!JS_IsObject(given)) {
        JS_ThrowTypeError(realm, "vmtap.start: the options must be an object");
        return false;
    }
    if (JS_GetOwnPropertyNames(realm, &keys, &count, given, JS_GPN_STRING_MASK | JS_GPN_ENUM_ONLY))
        return false;
    bool good = true;
    for (uint32_t at = 0; at < count; at++) {
        if (good) {
            const char *name = JS_AtomToCString(realm, keys[at].atom);
            JSValue value = name ? JS_GetProperty(realm, given, keys[at].atom) : JS_EXCEPTION;
            good = name && !JS_IsException(value) && set_option(realm, options, name, value);
            JS_FreeValue(realm, value);
            JS_FreeCString(realm, name);
        }
        JS_FreeAtom(realm, keys[at].atom);
    }
    js_free(realm, keys);
    return good;
}

static JSValue start(JSContext *realm, JSValueConst self, int argc, JSValueConst *argv)
{
    struct vmtap_options options = {.size = sizeof options};
    JSValue result = JS_EXCEPTION;
    if (read_options(realm, &options, argv[0]))
        result = check_status(realm, "start", vmtap_start(&options));
    JS_FreeCString(realm, options.path);
    return result;
}

enum { STOP, PAUSE, RESUME };

static JSValue control(JSContext *realm, JSValueConst self, int argc, JSValueConst *argv, int which)
{
    static const struct {
        const char *name;
        int (*call)(void);
    } controls[] = {[STOP] = {"stop", vmtap_stop},
                    [PAUSE] = {"pause", vmtap_pause},
                    [RESUME] = {"resume", vmtap_resume}};
    return check_status(realm, controls[which].name, controls[which].call());
}

static JSValue dump(JSContext *realm, JSValueConst self, int argc, JSValueConst *argv)
{
    const char *path = NULL;
    if (!JS_IsUndefined(argv[0]) && !(path = need_text(realm, argv[0], "the path")))
        return JS_EXCEPTION;
    int status = vmtap_dump(path);
    JS_FreeCString(realm, path);
    return check_status(realm, "dump", status);
}

static JSValue forbid(JSContext *realm, JSValueConst self, int argc, JSValueConst *argv)
{
    vmtap_context_forbid(&tap_of(realm)->context);
    return JS_UNDEFINED;
}

static JSValue mark(JSContext *realm, JSValueConst self, int argc, JSValueConst *argv)
{
    struct vmt_js *tap = tap_of(realm);
    const char *name = need_text(realm, argv[0], "a mark's name");
    if (!name)
        return JS_EXCEPTION;
    bool has_text = !JS_IsUndefined(argv[1]);
    const char *text = has_text ? JS_ToCString(realm, argv[1]) : "";
    JSValue result = text ? JS_UNDEFINED : JS_EXCEPTION;
    if (text)
        vmtap_mark(&tap->context, vmt_js_thread(tap), name, text);
    if (has_text)
        JS_FreeCString(realm, text);
    JS_FreeCString(realm, name);
    return result;
}

/* Tables */

static JSValue table_get(JSContext *realm, JSClassID id, const char *key)
{
    JSValue table = JS_GetClassProto(realm, id);
    JSValue value = JS_GetPropertyStr(realm, table, key);
    JS_FreeValue(realm, table);
    return value;
}

static bool table_set(JSContext *realm, JSClassID id, const char *key, JSValueConst value)
{
    JSValue table = JS_GetClassProto(realm, id);
    int status = JS_SetPropertyStr(realm, table, key, JS_DupValue(realm, value));
    JS_FreeValue(realm, table);
    return status >= 0;
}

static void table_remove(JSContext *realm, JSClassID id, const char *key)
{
    JSValue table = JS_GetClassProto(realm, id);
    JSAtom atom = JS_NewAtom(realm, key);
    (void)JS_DeleteProperty(realm, table, atom, 0);
    JS_FreeAtom(realm, atom);
    JS_FreeValue(realm, table);
}

/* Counters. One lasts until it is removed or its runtime ends, so objects need no finaliser. */

static JSValue new_counter(JSContext *realm, const char *name)
{
    JSValue object = JS_NewObjectClass(realm, (int)counter_class);
    if (JS_IsException(object))
        return object;
    struct vmtap_counter *made = vmtap_counter_new(&tap_of(realm)->context, name);
    if (made &&
        JS_DefinePropertyValueStr(realm, object, "name", JS_NewString(realm, name),
                                  JS_PROP_ENUMERABLE) >= 0 &&
        table_set(realm, counter_table, name, object)) {
        JS_SetOpaque(object, made);
        return object;
    }
    vmtap_counter_free(made);
    JS_FreeValue(realm, object);
    return JS_ThrowOutOfMemory(realm);
}

static JSValue find_counter(JSContext *realm, JSValueConst self, int argc, JSValueConst *argv)
{
    const char *name = need_text(realm, argv[0], "a counter's name");
    if (!name)
        return JS_EXCEPTION;
    JSValue object = table_get(realm, counter_table, name);
    if (JS_IsUndefined(object))
        object = new_counter(realm, name);
    JS_FreeCString(realm, name);
    return object;
}

static JSValue remove_counter(JSContext *realm, JSValueConst self, struct vmtap_counter *counter)
{
    JSValue value = JS_GetPropertyStr(realm, self, "name");
    const char *name = JS_ToCString(realm, value);
    JS_FreeValue(realm, value);
    if (!name)
        return JS_EXCEPTION;
    table_remove(realm, counter_table, name);
    JS_FreeCString(realm, name);
    JS_SetOpaque(self, NULL);
    vmtap_counter_free(counter);
    return JS_UNDEFINED;
}

enum { ADD, RESET, VALUE, REMOVE };

static JSValue use_counter(JSContext *realm, JSValueConst self, int argc, JSValueConst *argv,
                           int method)
{
    int64_t amount = method == ADD;
    if (argc > 0 && !JS_IsUndefined(argv[0]) && !need_integer(realm, argv[0], "a counter", &amount))
        return JS_EXCEPTION;
    struct vmtap_counter *counter = JS_GetOpaque(self, counter_class);
    if (!counter)
        return JS_ThrowTypeError(realm, "vmtap: not a counter, or one that was removed");
    switch (method) {
    case ADD:
        vmtap_counter_add(counter, amount);
        return JS_UNDEFINED;
    case RESET:
        vmtap_counter_reset(counter, amount);
        return JS_UNDEFINED;
    case VALUE:
        return JS_NewInt64(realm, vmtap_counter_value(counter));
    default:
        return remove_counter(realm, self, counter);
    }
}

/* Tasks */

enum { KEY_BYTES = sizeof "18446744073709551615" };

static const char *task_key(char key[KEY_BYTES], uint64_t id)
{
    snprintf(key, KEY_BYTES, "%" PRIu64, id);
    return key;
}

static JSValue schedule(JSContext *realm, JSValueConst self, int argc, JSValueConst *argv)
{
    char key[KEY_BYTES];
    const char *name = need_text(realm, argv[0], "a task's name");
    if (!name)
        return JS_EXCEPTION;
    struct vmt_js_task task = vmt_js_task_schedule(JS_GetRuntime(realm), name);
    bool kept = table_set(realm, task_table, task_key(key, task.id), argv[0]);
    if (!kept)
        vmt_js_task_cancel(JS_GetRuntime(realm), task);
    JS_FreeCString(realm, name);
    return kept ? JS_NewInt64(realm, (int64_t)task.id) : JS_EXCEPTION;
}

/* Takes a waiting task out of the table. Free its name, which is NULL after an exception. */
static struct vmt_js_task take_task(JSContext *realm, JSValueConst id)
{
    char key[KEY_BYTES];
    struct vmt_js_task task = {0};
    int64_t number;
    if (!need_integer(realm, id, "a task's id", &number))
        return task;
    task.id = (uint64_t)number;
    JSValue name = table_get(realm, task_table, task_key(key, task.id));
    if (JS_IsUndefined(name))
        JS_ThrowRangeError(realm, "vmtap: no task is waiting under this id");
    else if (JS_IsString(name) && (task.name = JS_ToCString(realm, name)))
        table_remove(realm, task_table, key);
    JS_FreeValue(realm, name);
    return task;
}

static JSValue cancel(JSContext *realm, JSValueConst self, int argc, JSValueConst *argv)
{
    struct vmt_js_task task = take_task(realm, argv[0]);
    if (!task.name)
        return JS_EXCEPTION;
    vmt_js_task_cancel(JS_GetRuntime(realm), task);
    JS_FreeCString(realm, task.name);
    return JS_UNDEFINED;
}

static JSValue run(JSContext *realm, JSValueConst self, int argc, JSValueConst *argv)
{
    if (!JS_IsFunction(realm, argv[1]))
        return JS_ThrowTypeError(realm, "vmtap.run: the second argument must be a function");
    struct vmt_js_task task = take_task(realm, argv[0]);
    if (!task.name)
        return JS_EXCEPTION;
    JSRuntime *runtime = JS_GetRuntime(realm);
    struct vmt_js_whole *caller = tap_of(realm)->whole;
    struct vmt_js_whole *whole = vmt_js_whole_new(runtime, task);
    if (!whole)
        vmt_js_task_cancel(runtime, task);
    JS_FreeCString(realm, task.name);
    if (!whole)
        return JS_ThrowOutOfMemory(realm);
    tap_of(realm)->whole = whole;
    vmt_js_whole_enter(runtime, whole);
    JSValue result = JS_Call(realm, argv[1], JS_UNDEFINED, argc - 2, argv + 2);
    if (!vmt_js_finish_with(realm, whole, result))
        vmt_js_whole_finish(runtime, whole);
    vmt_js_whole_leave(runtime, whole);
    tap_of(realm)->whole = caller;
    vmt_js_whole_release(runtime, whole);
    return result;
}

/* NOLINTEND(misc-unused-parameters) */

static const JSCFunctionListEntry counter_methods[] = {
    JS_CFUNC_MAGIC_DEF("add", 0, use_counter, ADD),
    JS_CFUNC_MAGIC_DEF("reset", 0, use_counter, RESET),
    JS_CFUNC_MAGIC_DEF("value", 0, use_counter, VALUE),
    JS_CFUNC_MAGIC_DEF("remove", 0, use_counter, REMOVE),
};

/* The engine pads `argv` with undefined up to each length. */
static const JSCFunctionListEntry exports[] = {
    JS_CFUNC_DEF("start", 1, start),
    JS_CFUNC_MAGIC_DEF("stop", 0, control, STOP),
    JS_CFUNC_MAGIC_DEF("pause", 0, control, PAUSE),
    JS_CFUNC_MAGIC_DEF("resume", 0, control, RESUME),
    JS_CFUNC_DEF("dump", 1, dump),
    JS_CFUNC_DEF("forbid", 0, forbid),
    JS_CFUNC_DEF("mark", 2, mark),
    JS_CFUNC_DEF("counter", 1, find_counter),
    JS_CFUNC_DEF("schedule", 1, schedule),
    JS_CFUNC_DEF("cancel", 1, cancel),
    JS_CFUNC_DEF("run", 2, run),
};

/* Takes `prototype` over. */
static bool add_class(JSContext *realm, JSClassID *id, const char *name, JSValue prototype)
{
    JSRuntime *runtime = JS_GetRuntime(realm);
    const JSClassDef definition = {.class_name = name};
    JS_NewClassID(id);
    if (JS_IsException(prototype) ||
        (!JS_IsRegisteredClass(runtime, *id) && JS_NewClass(runtime, *id, &definition) < 0)) {
        JS_FreeValue(realm, prototype);
        return false;
    }
    JS_SetClassProto(realm, *id, prototype);
    return true;
}

static int fill_module(JSContext *realm, JSModuleDef *module)
{
    if (!add_class(realm, &counter_class, "Counter", JS_NewObject(realm)) ||
        !add_class(realm, &counter_table, "Counters", JS_NewObjectProto(realm, JS_NULL)) ||
        !add_class(realm, &task_table, "Tasks", JS_NewObjectProto(realm, JS_NULL)))
        return -1;
    JSValue prototype = JS_GetClassProto(realm, counter_class);
    JS_SetPropertyFunctionList(realm, prototype, counter_methods, COUNT(counter_methods));
    JS_FreeValue(realm, prototype);
    return JS_SetModuleExportList(realm, module, exports, COUNT(exports));
}

JSModuleDef *vmt_js_add_module(JSContext *realm)
{
    JSModuleDef *module = JS_NewCModule(realm, "vmtap", fill_module);
    if (module && JS_AddModuleExportList(realm, module, exports, COUNT(exports)) < 0)
        return NULL;
    return module;
}
