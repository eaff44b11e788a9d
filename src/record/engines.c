#include "record/engines.h"

#include "attach/served.h"
#include "base/message.h"
#include "base/text.h"

#include <sys/stat.h>
#include <unistd.h>

static unsigned bit_of(int option)
{
    return 1U << (option - VMT_BEFORE_ENGINES - 1);
}

bool vmt_launch_option(struct vmt_launch *launch, int option)
{
    if (option <= VMT_BEFORE_ENGINES || option >= VMT_AFTER_ENGINES)
        return false;
    launch->engines |= bit_of(option);
    return true;
}

static bool changes_user(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && (((about.st_mode & S_ISUID) && about.st_uid != getuid()) ||
                                       ((about.st_mode & S_ISGID) && about.st_gid != getgid()));
}

static char *find_advice(const struct vmt_launch *launch, const char *path)
{
    const char *who = launch->command[0];
    bool asked = launch->engines & bit_of(VMT_OPTION_lua);
    if (asked && changes_user(path))
        return vmt_format("%s is set-uid or set-gid, so the loader will not give it the probed "
                          "Lua: run a plain copy",
                          who);
    struct vmt_stock stock = vmt_stock_in_program(path);
    return vmt_advice(&stock, who,
                      asked ? "it names that copy by its path or by DT_RPATH, so put the probed "
                              "one in LD_PRELOAD"
                            : "add --lua");
}

int vmt_launch_prepare(struct vmt_launch *launch, char *const *command)
{
    launch->command = command;
#define USE(name, help)                                                                            \
    if ((launch->engines & bit_of(VMT_OPTION_##name)) && vmt_use_##name(launch) != 0)              \
        return VMT_FAILURE;
    VMT_ENGINES(USE)
#undef USE
    struct vmt_executable executable = vmt_executable_of(launch->command[0]);
    char *advice = executable.path ? find_advice(launch, executable.path) : NULL;
    if (advice)
        vmt_note("%s", advice);
    launch->warned |= advice != NULL;
    free(advice);
    vmt_executable_free(&executable);
    return 0;
}
