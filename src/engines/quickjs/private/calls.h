/*
 * Part of quickjs.c: calls, threads and executions.
 *
 * Each event is reported before the list of frames changes. QuickJS unwinds by returning from one
 * frame at a time, so an exception is an unwind for each frame that it leaves.
 */

_Static_assert(offsetof(JSRuntime, vmtap) == 0, "vmt_js_of() casts a runtime");

/* As quickjs.c has it further down. */
#define JS_CALL_FLAG_COPY_ARGV (1 << 1)

static JSValue JS_CallInternal(JSContext *ctx, JSValueConst function, JSValueConst this_value,
                               JSValueConst new_target, int argc, JSValue *argv, int flags);
static void close_var_refs(JSRuntime *rt, JSStackFrame *frame);

/* `frame` knows its parent, and is not linked yet. */
static force_inline void vmt_js_entry(JSRuntime *rt, JSStackFrame *frame, const char *label)
{
    /* Volatile, or gcc packs it with the parent into a vector, which takes three more steps. */
    *(const char *volatile *)&frame->vmtap_label = label;
    VMTAP_ENTRY(&rt->vmtap.context, vmt_js_thread(&rt->vmtap), VMTAP_ID(frame),
                VMTAP_ID(frame->prev_frame), frame->vmtap_label, VMTAP_OWN_STACK());
}

static no_inline __attribute__((cold)) void vmt_js_unwind(JSRuntime *rt, const JSStackFrame *frame)
{
    vmtap_function_unwind(&rt->vmtap.context, vmt_js_thread(&rt->vmtap),
                          VMTAP_ID(frame->prev_frame));
}

/* The interpreter's way out, for an exception, so that a plain return need not test for one. */
static no_inline JSValue vmt_js_leave_by_exception(JSContext *ctx, JSStackFrame *frame,
                                                   JSValue *locals, const JSValue *end)
{
    close_var_refs(ctx->rt, frame);
    for (JSValue *local = locals; local < end; local++)
        JS_FreeValue(ctx, *local);
    vmt_js_unwind(ctx->rt, frame);
    ctx->rt->current_stack_frame = frame->prev_frame;
    return JS_EXCEPTION;
}

static force_inline void vmt_js_return(JSRuntime *rt, const JSStackFrame *frame)
{
    VMTAP_RETURN(&rt->vmtap.context, vmt_js_thread(&rt->vmtap), VMTAP_ID(frame),
                 VMTAP_ID(frame->prev_frame));
}

static force_inline void vmt_js_exit(JSRuntime *rt, const JSStackFrame *frame, JSValueConst result)
{
    if (unlikely(JS_IsException(result)))
        vmt_js_unwind(rt, frame);
    else
        vmt_js_return(rt, frame);
}

/* Links `frame`, the own frame of a generator or an async function. */
static no_inline void vmt_js_resume(JSRuntime *rt, JSStackFrame *frame, const char *label)
{
    struct vmt_js *tap = &rt->vmtap;
    uint64_t thread = VMTAP_ID(frame);
    vmtap_thread_resume_at(&tap->context, thread,
                           &container_of(frame, JSAsyncFunctionState, frame)->vmtap_link,
                           VMTAP_CALLER_STACK());
    rt->current_stack_frame = frame;
    if (!frame->vmtap_label) {
        vmtap_function_entry_at(&tap->context, thread, thread, 0, label, VMTAP_CALLER_STACK());
        frame->vmtap_label = label;
    }
}

/* Unlinks it. `result` is undefined for a return, and a small integer for a yield or an await. */
static no_inline void vmt_js_suspend(JSRuntime *rt, JSStackFrame *frame, JSValueConst result)
{
    struct vmt_js *tap = &rt->vmtap;
    uint64_t thread = VMTAP_ID(frame);
    bool ended = JS_IsException(result) || JS_IsUndefined(result);
    if (thread != vmt_js_thread(tap)) {
        /* A module's async body is first called as a plain function, to define its functions. */
        vmt_js_unwind(rt, frame);
    } else {
        if (JS_IsException(result))
            vmtap_function_unwind(&tap->context, thread, 0);
        else if (ended)
            vmtap_function_return(&tap->context, thread, thread, 0);
        if (ended)
            frame->vmtap_label = NULL;
        vmtap_thread_yield(&tap->context, ended ? VMTAP_ENDED : VMTAP_YIELDED);
    }
    rt->current_stack_frame = frame->prev_frame;
}

/* Makes an execution of `call`, an expression that gives a JSValue. */
#define VMT_JS_EXECUTE(ctx, name, call)                                                            \
    ({                                                                                             \
        vmt_js_enter((ctx)->rt, name);                                                             \
        JSValue executed = (call);                                                                 \
        vmt_js_leave((ctx)->rt, name);                                                             \
        executed;                                                                                  \
    })

static force_inline JSValue vmt_js_call_plainly(JSContext *ctx, JSValueConst function,
                                                JSValueConst this_value, int argc, JSValue *argv)
{
    return JS_CallInternal(ctx, function, this_value, JS_UNDEFINED, argc, argv,
                           JS_CALL_FLAG_COPY_ARGV);
}

static no_inline JSValue vmt_js_call_listened(JSContext *ctx, JSValueConst function,
                                              JSValueConst this_value, int argc, JSValue *argv)
{
    return VMT_JS_EXECUTE(ctx, "JS_Call",
                          vmt_js_call_plainly(ctx, function, this_value, argc, argv));
}

static no_inline JSValue vmt_js_return_listened(JSValue result, JSRuntime *rt)
{
    vmt_js_leave(rt, "JS_Call");
    return result;
}

/* JS_Call(). Whatever a listener needs is a tail call, so that no argument is kept for it. */
static force_inline JSValue vmt_js_call_from_host(JSContext *ctx, JSValueConst function,
                                                  JSValueConst this_value, int argc, JSValue *argv)
{
    JSRuntime *rt = ctx->rt;
    struct vmt_js *tap = &rt->vmtap;
    if (unlikely(tap->executions))
        return vmt_js_call_plainly(ctx, function, this_value, argc, argv);
    if (unlikely(VMTAP_EXECUTE_BEGIN_ENABLED()) ||
        unlikely(!vmtap_begin_inline_(&tap->context, vmt_js_thread(tap))))
        return vmt_js_call_listened(ctx, function, this_value, argc, argv);
    tap->executions = 1;
    JSValue result = vmt_js_call_plainly(ctx, function, this_value, argc, argv);
    if (unlikely(VMTAP_EXECUTE_END_ENABLED()) || unlikely(!vmtap_end_inline_(&tap->context)))
        return vmt_js_return_listened(result, rt);
    tap->executions = 0;
    return result;
}

/* The engine's own calls nearly always lie inside an execution. */
static inline JSValue vmt_js_call(JSContext *ctx, JSValueConst function, JSValueConst this_value,
                                  int argc, JSValue *argv)
{
    if (unlikely(!ctx->rt->vmtap.executions))
        return JS_Call(ctx, function, this_value, argc, argv);
    return vmt_js_call_plainly(ctx, function, this_value, argc, argv);
}

#define JS_Call(...) vmt_js_call(__VA_ARGS__)
