/* `vmtap record --lua`: has the dynamic loader prefer the probed liblua5.4.so.0 to the system's. */
#include "cli/cli.h"
#include "cli/record.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef VMT_PROBED_LUA_DIR

#define LIBRARY "/liblua5.4.so.0"

/* The library in the build tree, in an installed tree wherever that now is, or as configured. */
static char *find_library(void)
{
    char *path = cli_beside_program("probed-lua/.libs" LIBRARY);
    if (!path)
        path = cli_beside_program(VMT_PROBED_LUA_FROM_BINDIR LIBRARY);
    return path ? path : realpath(VMT_PROBED_LUA_DIR LIBRARY, NULL);
}

static int search_first(const char *folder)
{
    const char *others = getenv("LD_LIBRARY_PATH");
    char *path;
    if (strpbrk(folder, ":;$"))
        return cli_error("the probed Lua is in %s, and LD_LIBRARY_PATH cannot hold ':', ';' or "
                         "'$': install vmtap in another folder",
                         folder);
    /* An empty element would mean the current folder. */
    if (asprintf(&path, "%s%s%s", folder, others && *others ? ":" : "", others ? others : "") < 0)
        return cli_error("out of memory");
    int status = 0;
    if (setenv("LD_LIBRARY_PATH", path, 1) != 0)
        status = cli_error("cannot set LD_LIBRARY_PATH: %s", strerror(errno));
    free(path);
    return status;
}

int cli_use_probed_lua(void)
{
    char *path = find_library();
    if (!path)
        return cli_error("--lua needs " VMT_PROBED_LUA_DIR LIBRARY
                         ", which is missing: install vmtap's engines");
    *strrchr(path, '/') = '\0';
    int status = search_first(path);
    free(path);
    return status;
}

#else

int cli_use_probed_lua(void)
{
    return cli_error("this build has no probed Lua library for --lua: that needs Linux, shared "
                     "libraries and Lua's source (--with-lua-source)");
}

#endif
