/* What a command would run, and changing that. For the files that give a command an engine. */
#ifndef VMT_RECORD_LAUNCH_H
#define VMT_RECORD_LAUNCH_H

#include "base/memory.h"

#include <stdbool.h>

/* Zeroed, it asks for no engine. */
struct vmt_launch {
    unsigned engines;        /* a bit for each option that was given */
    char *const *command;    /* what to run */
    bool warned;             /* the user was told that its engine has no probes */
    VMT_ARRAY(char *) words; /* of a command that was rewritten */
};

void vmt_launch_free(struct vmt_launch *launch);

/* X(NAME, its line of --help). Each is the option --NAME, and vmt_use_NAME() in NAME.c. */
#define VMT_ENGINES(X)                                                                             \
    X(lua, "      --lua             give COMMAND the probed Lua or LuaJIT in place of its own\n")  \
    X(python, "      --python          load vmtap's probes into each CPython that COMMAND "        \
              "starts\n")

/* Each sets the environment, may replace the executable, and returns an exit status. */
#define VMT_ENGINE_USE_(name, help) int vmt_use_##name(struct vmt_launch *launch);
VMT_ENGINES(VMT_ENGINE_USE_)

struct vmt_executable {
    char *path;   /* of the program, or of a script's interpreter; NULL if there is none */
    char *script; /* its path, if the command is one */
    char *option; /* what follows the interpreter in the script's first line, or NULL */
};

struct vmt_executable vmt_executable_of(const char *name);
void vmt_executable_free(struct vmt_executable *executable);

/* Makes the launch run `path` in place of its executable. */
void vmt_replace_executable(struct vmt_launch *launch, const struct vmt_executable *executable,
                            const char *path);

/* Puts `folder` first in a variable such as PATH. Returns an exit status. */
int vmt_prepend_folder(const char *variable, const char *folder);

#endif
