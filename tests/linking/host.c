/* Runs the engine that it is linked with or, with -DPLUGIN, the one in PROGRAM.so. */
#include <dlfcn.h>
#include <stdio.h>

#ifdef PLUGIN

int main(int argc, char **argv)
{
    char path[4096];
    snprintf(path, sizeof path, "%s.so", argv[argc - 1]);
    void *library = dlopen(path, RTLD_NOW);
    int (*run_engine)(void) = library ? (int (*)(void))dlsym(library, "run_engine") : NULL;
    if (!run_engine) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    return run_engine() || dlclose(library);
}

#else

int run_engine(void);

int main(void)
{
    return run_engine();
}

#endif
