/*
 * Part of quickjs.c: allocations and the cycle collector.
 *
 * Every block of the heap is reported, with the size that the engine charges for it, so the bytes
 * add up to the heap's size. A site that allocates names the kind. A free or a resize takes it from
 * the type of the pointer, so that none of the engine's hundreds of such sites can be forgotten.
 */

static uint64_t vmt_js_block_bytes(JSRuntime *rt, const void *block)
{
    return block ? rt->mf.js_malloc_usable_size(block) + MALLOC_OVERHEAD : 0;
}

static void vmt_js_report_alloc(JSRuntime *rt, const void *block, const char *kind)
{
    if (block)
        vmtap_object_alloc(&rt->vmtap.context, vmt_js_thread(&rt->vmtap), VMTAP_ID(block),
                           vmt_js_block_bytes(rt, block), kind);
}

static void vmt_js_report_free(JSRuntime *rt, uint64_t address, uint64_t bytes, const char *kind)
{
    if (address)
        vmtap_object_free(&rt->vmtap.context, vmt_js_thread(&rt->vmtap), address, bytes, kind);
}

static no_inline void *vmt_js_malloc_reported(JSRuntime *rt, size_t size, const char *kind)
{
    void *block = rt->mf.js_malloc(&rt->malloc_state, size);
    vmt_js_report_alloc(rt, block, kind);
    return block;
}

static no_inline void vmt_js_free_reported(JSRuntime *rt, void *block, const char *kind)
{
    vmt_js_report_free(rt, VMTAP_ID(block), vmt_js_block_bytes(rt, block), kind);
    rt->mf.js_free(&rt->malloc_state, block);
}

static no_inline void *vmt_js_realloc_reported(JSRuntime *rt, void *block, size_t size,
                                               const char *kind)
{
    uint64_t address = VMTAP_ID(block);
    uint64_t bytes = vmt_js_block_bytes(rt, block);
    void *resized = rt->mf.js_realloc(&rt->malloc_state, block, size);
    if (resized || size == 0)
        vmt_js_report_free(rt, address, bytes, kind);
    vmt_js_report_alloc(rt, resized, kind);
    return resized;
}

static force_inline void *vmt_js_malloc_rt(JSRuntime *rt, size_t size, const char *kind)
{
    if (unlikely(vmtap_alloc_wanted(&rt->vmtap.context)))
        return vmt_js_malloc_reported(rt, size, kind);
    return rt->mf.js_malloc(&rt->malloc_state, size);
}

static force_inline void vmt_js_free(JSRuntime *rt, void *block, const char *kind)
{
    if (unlikely(vmtap_free_wanted(&rt->vmtap.context)))
        vmt_js_free_reported(rt, block, kind);
    else
        rt->mf.js_free(&rt->malloc_state, block);
}

static force_inline void *vmt_js_realloc_rt(JSRuntime *rt, void *block, size_t size,
                                            const char *kind)
{
    if (unlikely(vmtap_objects_wanted(&rt->vmtap.context)))
        return vmt_js_realloc_reported(rt, block, size, kind);
    return rt->mf.js_realloc(&rt->malloc_state, block, size);
}

/* These three throw when memory runs out. */

static force_inline void *vmt_js_malloc(JSContext *ctx, size_t size, const char *kind)
{
    void *block = vmt_js_malloc_rt(ctx->rt, size, kind);
    if (unlikely(!block))
        JS_ThrowOutOfMemory(ctx);
    return block;
}

static void *vmt_js_mallocz(JSContext *ctx, size_t size, const char *kind)
{
    void *block = vmt_js_malloc(ctx, size, kind);
    return block ? memset(block, 0, size) : NULL;
}

/* `slack`, unless NULL, gets the bytes that the block has beyond `size`. */
static force_inline void *vmt_js_realloc(JSContext *ctx, void *block, size_t size, size_t *slack,
                                         const char *kind)
{
    void *resized = vmt_js_realloc_rt(ctx->rt, block, size, kind);
    if (unlikely(!resized && size != 0)) {
        JS_ThrowOutOfMemory(ctx);
        return NULL;
    }
    if (slack) {
        size_t usable = js_malloc_usable_size_rt(ctx->rt, resized);
        *slack = usable > size ? usable - size : 0;
    }
    return resized;
}

/* clang-format off */
#define VMT_JS_KIND(block) _Generic((block),                                                       \
    JSObject *: "object",                                                                          \
    JSProperty *: "properties",                                                                    \
    JSString *: "string",                                                                          \
    JSStringRope *: "string",                                                                      \
    JSBigInt *: "bigint",                                                                          \
    default: "other")
/* clang-format on */

#define js_free_rt(rt, block) vmt_js_free(rt, block, VMT_JS_KIND(block))
#define js_free(ctx, block) vmt_js_free((ctx)->rt, block, VMT_JS_KIND(block))
#define js_realloc_rt(rt, block, size) vmt_js_realloc_rt(rt, block, size, VMT_JS_KIND(block))
#define js_realloc(ctx, block, size) vmt_js_realloc(ctx, block, size, NULL, VMT_JS_KIND(block))
#define js_realloc2(ctx, block, size, slack)                                                       \
    vmt_js_realloc(ctx, block, size, slack, VMT_JS_KIND(block))

static const char *vmt_js_gc_reason(const JSRuntime *rt)
{
    return rt->vmtap.heap_is_full ? "threshold" : "requested";
}

static void vmt_js_gc_begin(JSRuntime *rt)
{
    vmtap_gc_begin(&rt->vmtap.context, vmt_js_thread(&rt->vmtap), 0, vmt_js_gc_reason(rt),
                   rt->malloc_state.malloc_size);
}

static void vmt_js_gc_end(JSRuntime *rt)
{
    vmtap_gc_end(&rt->vmtap.context, vmt_js_thread(&rt->vmtap), 0, vmt_js_gc_reason(rt),
                 rt->malloc_state.malloc_size);
    rt->vmtap.heap_is_full = false;
}

static void vmt_js_gc_phase(JSRuntime *rt, const char *phase, void (*run)(JSRuntime *rt))
{
    vmtap_gc_phase_begin(&rt->vmtap.context, vmt_js_thread(&rt->vmtap), 0, phase, 0);
    run(rt);
    vmtap_gc_phase_end(&rt->vmtap.context, vmt_js_thread(&rt->vmtap), 0, phase, 0);
}
