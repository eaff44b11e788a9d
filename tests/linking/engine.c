#include "engine.h"

int run_engine(void)
{
    static struct vmtap_context context;
    const char *label = vmtap_label_new("work", "engine", 1);

    vmtap_context_new(&context, 1, "engine", NULL, 0);
    vmtap_execute_begin(&context, 1, "run");
    for (volatile uint64_t frame = 1; frame <= 100; frame++) {
        vmtap_function_entry(&context, 1, frame, 0, label);
        vmtap_function_return(&context, 1, frame, 0);
    }
    vmtap_execute_end(&context, 1, "run");
    fire_guarded(&context);
    vmtap_context_free(&context, 1);
    vmtap_label_free(label);
    return 0;
}
