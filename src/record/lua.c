#include "record/lua.h"

#include "base/message.h"
#include "base/paths.h"
#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#ifdef VMT_PROBED_LUA_DIR

#include <dlfcn.h>

#define LIBRARY "liblua5.4.so.0"

/* The N of the system's Lua 5.4.N, or 0. It may have been upgraded since the build. */
static long system_release(void)
{
    static const char start[] = "Lua 5.4.";
    void *library = dlopen(LIBRARY, RTLD_LAZY);
    const char *ident = library ? dlsym(library, "lua_ident") : NULL;
    const char *release = ident ? strstr(ident, start) : NULL;
    return release ? strtol(release + strlen(start), NULL, 10) : 0;
}

int vmt_use_probed_lua(void)
{
    static const char *const folders[] = {"probed-lua/.libs", VMT_PROBED_LUA_FROM_BINDIR,
                                          VMT_PROBED_LUA_DIR, NULL};
    const char *others = getenv("LD_LIBRARY_PATH");
    long release = system_release();
    if (release > VMT_PROBED_LUA_RELEASE)
        return vmt_error("the probed Lua is 5.4.%d, older than the system's 5.4.%ld that it would "
                         "replace: build vmtap again",
                         VMT_PROBED_LUA_RELEASE, release);
    char *folder = vmt_find_installed(folders, LIBRARY);
    if (!folder)
        return vmt_error("--lua needs " VMT_PROBED_LUA_DIR "/" LIBRARY
                         ", which is missing: install vmtap's engines");
    *strrchr(folder, '/') = '\0';
    /* An empty element would mean the current folder. */
    char *path = vmt_format("%s%s%s", folder, others && *others ? ":" : "", others ? others : "");
    int status = 0;
    if (strpbrk(folder, ":;$"))
        status = vmt_error("the probed Lua is in %s, and LD_LIBRARY_PATH cannot hold ':', ';' or "
                           "'$': install vmtap in another folder",
                           folder);
    else if (setenv("LD_LIBRARY_PATH", path, 1) != 0)
        status = vmt_error("cannot set LD_LIBRARY_PATH: %s", strerror(errno));
    free(path);
    free(folder);
    return status;
}

#else

int vmt_use_probed_lua(void)
{
    return vmt_error("this build has no probed Lua library for --lua: that needs Linux, shared "
                     "libraries and a source of Lua as new as the system's (--with-lua-source)");
}

#endif
