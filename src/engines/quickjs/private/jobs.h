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
    job->vmtap_task = vmt_js_task_schedule(job->ctx->rt, vmt_js_label_or(function, kind));
}

static JSValue vmt_js_job_run(JSJobEntry *job)
{
    JSRuntime *rt = job->ctx->rt;
    vmt_js_task_begin(rt, job->vmtap_task);
    JSValue result = job->job_func(job->ctx, job->argc, (JSValueConst *)job->argv);
    vmt_js_task_end(rt, job->vmtap_task);
    JS_FreeValueRT(rt, job->vmtap_function);
    return result;
}

static void vmt_js_cancel_jobs(JSRuntime *rt)
{
    for (struct list_head *link = rt->job_list.next; link != &rt->job_list; link = link->next) {
        JSJobEntry *job = list_entry(link, JSJobEntry, link);
        vmt_js_task_cancel(rt, job->vmtap_task);
        JS_FreeValueRT(rt, job->vmtap_function);
    }
}
