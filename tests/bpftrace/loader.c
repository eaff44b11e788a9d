/* Runs engine.c from ./libengine.so, which it loads on a second OS thread unless it is linked. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

static int count;

static void *run(void *arguments)
{
    int (*engine)(int, char **);
    void *library = dlopen("./libengine.so", RTLD_NOW);
    if (!library)
        abort();
    *(void **)&engine = dlsym(library, "engine_main");
    engine(count, arguments);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    count = argc;
    return pthread_create(&thread, NULL, run, argv) || pthread_join(thread, NULL);
}
