/* A function for each call that costs nothing while detached. It is both C99 and C++11. */
#include <vmtap.h>
#include <vmtap/jit.h>

#define SITE(name, ...)                                                                            \
    VMTAP_BEGIN_C_                                                                                 \
    void site_##name(struct vmtap_context *, uint64_t, uint64_t, uint64_t, const char *);          \
    VMTAP_END_C_                                                                                   \
    void site_##name(struct vmtap_context *context, uint64_t thread, uint64_t first,               \
                     uint64_t second, const char *text)                                            \
    {                                                                                              \
        (void)first, (void)second, (void)text;                                                     \
        vmtap_##name(context, __VA_ARGS__);                                                        \
    }

SITE(function_entry, thread, first, second, text)
SITE(function_return, thread, first, second)
SITE(function_unwind, thread, first)
SITE(poll, thread)
SITE(thread_switch, thread, first, VMTAP_YIELDED)
SITE(thread_frame, thread, first, second, text)
SITE(thread_free, thread)
SITE(compile_begin, thread, text)
SITE(compile_end, thread, text, 0)
SITE(gc_begin, thread, first, text, second)
SITE(gc_end, thread, first, text, second)
SITE(gc_phase_begin, thread, first, text, 0)
SITE(gc_phase_end, thread, first, text, 0)
SITE(object_alloc, thread, first, second, text)
SITE(object_free, thread, first, second, text)
SITE(object_move, thread, first, second)
SITE(task_schedule, thread, first, text)
SITE(task_cancel, thread, first, text)
SITE(task_begin, thread, first, text)
SITE(task_end, thread, first, text)
SITE(task_join, thread, first, second)
SITE(mark, thread, text, text)

/* The other calls, since some warnings come only once a function is inlined. */
int the_rest(struct vmtap_context *context);
int the_rest(struct vmtap_context *context)
{
    const char *label = vmtap_label_new("short", NULL, 0);
    struct vmtap_counter *counter;
    vmtap_context_new(context, 1, "name", NULL, VMTAP_FORBIDDEN);
    vmtap_execute_begin(context, 1, "name");
    vmtap_host_push(context, label);
    vmtap_code_load(context, 1, 2, 3, label);
    counter = vmtap_counter_new(context, "name");
    vmtap_counter_add(counter, *vmtap_jit_entry_semaphore() + *vmtap_jit_return_semaphore());
    vmtap_counter_reset(counter, *vmtap_counter_cell(counter) + (int64_t)*vmtap_jit_word());
    vmtap_counter_free(counter);
    vmtap_code_unload(context, 1, 2, 3, label);
    vmtap_host_pop(context, label);
    vmtap_execute_end(context, 1, "name");
    vmtap_context_free(context, 1);
    vmtap_label_free(label);
    return vmtap_start(NULL) + vmtap_pause() + vmtap_resume() + vmtap_dump(NULL) + vmtap_stop();
}
