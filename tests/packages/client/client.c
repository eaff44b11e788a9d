/* The least engine there can be: one function, called seven times. It is both C and C++. */
#include <vmtap.h>

int main(void)
{
    static struct vmtap_context context;
    const char *label = vmtap_label_new("work", "client.src", 3);
    vmtap_context_new(&context, 1, "client", NULL, 0);
    vmtap_execute_begin(&context, 1, "main");
    for (int call = 0; call < 7; call++) {
        vmtap_function_entry(&context, 1, 1, 0, label);
        vmtap_function_return(&context, 1, 1, 0);
    }
    vmtap_execute_end(&context, 1, "main");
    vmtap_context_free(&context, 1);
    vmtap_label_free(label);
    return 0;
}
