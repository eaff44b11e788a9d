#include "attach/plugins.h"

#include "base/paths.h"
#include "base/text.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/stat.h>

static bool is_plain_name(const struct vmtap_walker *walker)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    const char *name = walker->name;
    return memchr(name, '\0', sizeof walker->name) && *name && *name != '.' &&
           !name[strspn(name, plain)];
}

/* Leaves an earlier `*why` alone, and says nothing of a plug-in for another engine. */
static const struct vmtap_walker *load(const char *path, const struct vmtap_walker *wanted,
                                       char **why)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const struct vmtap_walker *const *exported =
        library ? dlsym(library, "vmtap_plugin_walker") : NULL;
    const struct vmtap_walker *walker = exported ? *exported : NULL;
    bool named = walker && !strncmp(walker->name, wanted->name, sizeof wanted->name);
    if (named && walker->version == wanted->version && walker->layout == wanted->layout &&
        walker->walk)
        return walker;
    if (!*why && !library)
        *why = vmt_format("cannot load the plug-in %s", dlerror());
    else if (!*why && !walker)
        *why = vmt_format("%s is no plug-in: it lacks VMTAP_EXPORT_WALKER()", path);
    else if (!*why && named)
        *why = vmt_format("%s is for another build of the engine; name that build's with --walker",
                          path);
    if (library)
        dlclose(library);
    return NULL;
}

/* A real path, since dlopen() would search for a bare name. */
static char *find_in_option(const char *option, const char *file)
{
    struct stat about;
    if (!option || stat(option, &about) != 0)
        return NULL;
    char *path = S_ISDIR(about.st_mode) ? vmt_format("%s/%s", option, file) : NULL;
    char *real = realpath(path ? path : option, NULL);
    free(path);
    return real;
}

const struct vmtap_walker *vmt_load_plugin(const struct vmtap_walker *wanted, const char *option,
                                           char **why)
{
    static const char *const folders[] = {"walkers/.libs", VMT_WALKERS_FROM_BINDIR, VMT_WALKERS_DIR,
                                          NULL};
    *why = NULL;
    if (wanted->version != VMTAP_WALKER_VERSION || !is_plain_name(wanted)) {
        *why = vmt_format("its engine's walker has an invalid name, or is for a later vmtap");
        return NULL;
    }
    char *file = vmt_format("%s.so", wanted->name);
    char *paths[] = {find_in_option(option, file), vmt_find_installed(folders, file)};
    const struct vmtap_walker *walker = NULL;
    for (size_t at = 0; at < sizeof paths / sizeof *paths; at++) {
        if (paths[at] && !walker)
            walker = load(paths[at], wanted, why);
        free(paths[at]);
    }
    if (walker) {
        free(*why);
        *why = NULL;
    } else if (!*why) {
        *why = vmt_format("its plug-in, %s, is not in %s; name it with --walker", file,
                          VMT_WALKERS_DIR);
    }
    free(file);
    return walker;
}
