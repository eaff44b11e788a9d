/* Part of quickjs.c, after its main types: all that the patch calls. */
#include "calls.h"
#include "heap.h"

/* names.h and jobs.h need types and functions from further down, and so end the file. */
struct JSFunctionDef;
struct JSParseState;
struct JSPromiseReactionData;

static void vmt_js_name_member(struct JSParseState *parser, JSAtom owner, JSAtom name);
static void vmt_js_name_class(JSAtom name, struct JSFunctionDef *constructor,
                              struct JSFunctionDef *fields, struct JSFunctionDef *static_fields);
static void vmt_js_name_assigned(struct JSParseState *parser, JSAtom field, const uint8_t *target,
                                 const uint8_t *end);
static uint64_t vmt_js_note_source(JSRuntime *rt, const char *file, const char *text,
                                   size_t length);
static void vmt_js_label_bytecode(JSContext *ctx, JSFunctionBytecode *bytecode,
                                  const char *inferred);
static void vmt_js_name_export(JSContext *ctx, JSValueConst function, JSAtom module,
                               const char *name);
static void vmt_js_name_builtin(JSContext *ctx, JSValueConst function, const char *role,
                                JSObject *holder, const char *name);

static void vmt_js_job_schedule(JSJobEntry *job);
static void vmt_js_enqueue_reaction(JSContext *ctx, const struct JSPromiseReactionData *reaction,
                                    JSValueConst *arguments);
static JSValue vmt_js_job_run(JSJobEntry *job);
static void vmt_js_cancel_jobs(JSRuntime *rt);
