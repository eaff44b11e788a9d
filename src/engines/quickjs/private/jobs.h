/* Part of quickjs.c: jobs are tasks, named after the script function that each will run. */

/* The function that a promise's handler runs or resumes. */
static JSValueConst vmt_js_reacting_function(JSValueConst handler)
{
    JSAsyncFunctionState *state = NULL;
    if (!JS_IsObject(handler))
        return JS_UNDEFINED;
    JSObject *object = JS_VALUE_GET_OBJ(handler);
    if (object->class_id == JS_CLASS_ASYNC_FUNCTION_RESOLVE ||
        object->class_id == JS_CLASS_ASYNC_FUNCTION_REJECT) {
        state = object->u.async_function_data;
    } else if (object->class_id == JS_CLASS_C_FUNCTION_DATA &&
               object->u.c_function_data_record->func == js_async_generator_resolve_function) {
        JSAsyncGeneratorData *generator =
            JS_GetOpaque(object->u.c_function_data_record->data[0], JS_CLASS_ASYNC_GENERATOR);
        state = generator ? generator->func_state : NULL;
    }
    return state && !state->is_completed ? state->frame.cur_func : handler;
}

static void vmt_js_job_schedule(JSJobEntry *job)
{
    JSValueConst function = JS_UNDEFINED;
    const char *kind = "job";
    if (job->job_func == promise_reaction_job) {
        function = vmt_js_reacting_function(job->argv[2]);
        kind = "promise reaction";
    } else if (job->job_func == js_promise_resolve_thenable_job) {
        kind = "promise adoption";
    } else if (job->job_func == js_dynamic_import_job) {
        kind = "import";
    } else if (job->job_func == js_finrec_job) {
        function = job->argv[0];
        kind = "finalization";
    }
    /* An async function that finishes in this job would free the label before the task ends. */
    job->vmtap_function = JS_DupValue(job->ctx, function);
    job->vmtap_whole = NULL;
    job->vmtap_task = vmt_js_task_schedule(job->ctx->rt, vmt_js_label_or(function, kind));
}

/* What a turn awaits, or gives to `then`, goes on as a later turn of the same whole. */
static void vmt_js_enqueue_reaction(JSContext *ctx, const JSPromiseReactionData *reaction,
                                    JSValueConst *arguments)
{
    JSRuntime *rt = ctx->rt;
    if (reaction->vmtap_finishes)
        vmt_js_whole_finish(rt, reaction->vmtap_whole);
    else if (JS_EnqueueJob(ctx, promise_reaction_job, 5, arguments) == 0 &&
             !JS_IsUndefined(reaction->handler))
        list_entry(rt->job_list.prev, JSJobEntry, link)->vmtap_whole =
            vmt_js_whole_hold(reaction->vmtap_whole);
}

/* A real reaction would add a job, and hide that nobody handles a rejection. */
bool vmt_js_finish_with(JSContext *ctx, struct vmt_js_whole *whole, JSValueConst promise)
{
    JSPromiseData *data = JS_GetOpaque(promise, JS_CLASS_PROMISE);
    if (!data || data->promise_state != JS_PROMISE_PENDING)
        return false;
    for (int outcome = 0; outcome < 2; outcome++) {
        JSPromiseReactionData *reaction = js_malloc_rt(ctx->rt, sizeof *reaction);
        if (!reaction)
            return false;
        *reaction = (JSPromiseReactionData){.resolving_funcs = {JS_UNDEFINED, JS_UNDEFINED},
                                            .handler = JS_UNDEFINED,
                                            .vmtap_whole = vmt_js_whole_hold(whole),
                                            .vmtap_finishes = TRUE};
        list_add_tail(&reaction->link, &data->promise_reactions[outcome]);
    }
    return true;
}

static JSValue vmt_js_job_run(JSJobEntry *job)
{
    JSRuntime *rt = job->ctx->rt;
    struct vmt_js_whole *whole = job->vmtap_whole;
    struct vmt_js_whole *interrupted = rt->vmtap.whole;
    vmt_js_task_begin(rt, job->vmtap_task);
    rt->vmtap.whole = whole;
    if (whole)
        vmt_js_whole_enter(rt, whole);
    JSValue result = job->job_func(job->ctx, job->argc, (JSValueConst *)job->argv);
    if (whole)
        vmt_js_whole_leave(rt, whole);
    rt->vmtap.whole = interrupted;
    vmt_js_whole_release(rt, whole);
    vmt_js_task_end(rt, job->vmtap_task);
    JS_FreeValueRT(rt, job->vmtap_function);
    return result;
}

static void vmt_js_cancel_jobs(JSRuntime *rt)
{
    for (struct list_head *link = rt->job_list.next; link != &rt->job_list; link = link->next) {
        JSJobEntry *job = list_entry(link, JSJobEntry, link);
        vmt_js_task_cancel(rt, job->vmtap_task);
        vmt_js_whole_release(rt, job->vmtap_whole);
        JS_FreeValueRT(rt, job->vmtap_function);
    }
}
