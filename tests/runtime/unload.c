/* With -DENGINE, a library whose context is never freed. Without, a program that unloads it. */
#include <dlfcn.h>
#include <unistd.h>

#ifdef ENGINE
#include <vmtap.h>

void run(void);

void run(void)
{
    static struct vmtap_context context;
    const char *label = vmtap_label_new("plugin", NULL, 0);
    vmtap_context_new(&context, 1, "plugin", NULL, 0);
    vmtap_execute_begin(&context, 1, "run");
    vmtap_function_entry(&context, 1, 1, 0, label);
    usleep(20000);
    vmtap_function_return(&context, 1, 1, 0);
    vmtap_execute_end(&context, 1, "run");
    vmtap_label_free(label);
}
#else
int main(void)
{
    for (int round = 0; round < 3; round++) {
        void *engine = dlopen("./engine.so", RTLD_NOW);
        void (*run)(void) = engine ? (void (*)(void))dlsym(engine, "run") : NULL;
        if (!run)
            return 1;
        run();
        dlclose(engine);
        usleep(80000);
    }
    return 0;
}
#endif
