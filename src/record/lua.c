/* --lua: has the loader prefer the probed libraries, and PATH the probed interpreters. */
#include "record/launch.h"

#include "attach/served.h"
#include "base/message.h"
#include "base/text.h"

#include <dlfcn.h>
#include <string.h>

/* The N of the system's Lua 5.x.N, or 0. It may have been upgraded since the build. */
static int system_release(const struct vmt_served *served)
{
    void *library = dlopen(served->library, RTLD_LAZY);
    const char *ident = library ? dlsym(library, "lua_ident") : NULL;
    const char *title = ident ? strstr(ident, served->title) : NULL;
    return title ? (int)strtol(title + strlen(served->title) + 1, NULL, 10) : 0;
}

/* An older release would lack fixes, and symbols that programs use. Takes `path`, and frees it. */
static int check_release(const struct vmt_served *served, char *path, int replaced)
{
    struct vmt_stock probed = replaced ? vmt_stock_in_file(path) : (struct vmt_stock){0};
    free(path);
    if (!probed.form || probed.release >= replaced)
        return 0;
    return vmt_error("the probed %s.%d is older than the system's %s.%d that it would replace: "
                     "build vmtap again",
                     served->title, probed.release, served->title + strlen("Lua "), replaced);
}

/* What takes the place of the program at `path`, if that is a stock interpreter; or NULL. */
static const struct vmt_served *replacement(const char *path)
{
    struct vmt_stock stock = path ? vmt_stock_in_file(path) : (struct vmt_stock){0};
    return stock.form == VMT_STOCK_INTERPRETER && vmt_can_replace(&stock) ? vmt_served_for(&stock)
                                                                          : NULL;
}

/* A name that leads nowhere stays so, since scripts choose their Lua by what they find. */
static int shadow(const char *folder, const char *name)
{
    struct vmt_executable stock = vmt_executable_of(name);
    const struct vmt_served *served = stock.script ? NULL : replacement(stock.path);
    bool plain = !strcmp(name, "lua");
    vmt_executable_free(&stock);
    if (!served || (!plain && strcmp(name, served->name) != 0))
        return 0;
    char *links = vmt_format("%s/bin/%s%s", folder, served->name, plain ? "/plain" : "");
    int status = vmt_prepend_folder("PATH", links);
    free(links);
    return status;
}

/* For a stock interpreter that PATH does not decide, or that has an unusual name. */
static void replace_command(struct vmt_launch *launch, const char *folder)
{
    struct vmt_executable executable = vmt_executable_of(launch->command[0]);
    const struct vmt_served *served = replacement(executable.path);
    if (served) {
        char *path = vmt_format("%s/bin/%s/%s", folder, served->name, served->name);
        vmt_replace_executable(launch, &executable, path);
        free(path);
    }
    vmt_executable_free(&executable);
}

int vmt_use_lua(struct vmt_launch *launch)
{
    char *folder = vmt_probed_folder();
    if (!folder)
        return vmt_error("--lua needs the probed Luas in " VMT_PROBED_LUA_DIR
                         ", which are missing: install vmtap's engines, which need Linux");
    int status = 0;
    for (const struct vmt_served *served = vmt_served; served->title && !status; served++)
        status = check_release(served, vmt_format("%s/%s", folder, served->library),
                               system_release(served));
    if (!status)
        status = vmt_prepend_folder("LD_LIBRARY_PATH", folder);
    for (const struct vmt_served *served = vmt_served; served->title && !status; served++)
        status = shadow(folder, served->name);
    if (!status)
        status = shadow(folder, "lua");
    if (!status)
        replace_command(launch, folder);
    free(folder);
    return status;
}
