/* --python: each CPython that the command starts loads vmtap's extension, by a sitecustomize.py. */
#include "record/launch.h"

#include "base/message.h"
#include "base/paths.h"

#include <string.h>

/* The letter among the interpreter's own options that keeps it from loading that file, or 0. */
static char hindrance_in(const char *word)
{
    if (word[0] != '-' || word[1] == '-')
        return 0;
    /* The rest of the word is the argument of one of the last four. */
    char letter = word[strcspn(word, "EIScmWX")];
    if (letter && strchr("EIS", letter))
        return letter;
    return 0;
}

static char find_hindrance(const struct vmt_launch *launch, const struct vmt_executable *executable)
{
    if (!executable->path || strncmp(vmt_base_name(executable->path), "python", 6) != 0)
        return 0;
    if (executable->script)
        return hindrance_in(executable->option ? executable->option : "");
    for (char *const *word = launch->command + 1; *word && **word == '-'; word++) {
        if (hindrance_in(*word))
            return hindrance_in(*word);
        if (!strcmp(*word, "-") || !strcmp(*word, "--") || strpbrk(*word, "cm"))
            break;
    }
    return 0;
}

int vmt_use_python(struct vmt_launch *launch)
{
    static const char *const folders[] = {"python", VMT_PYTHON_FROM_BINDIR, VMT_PYTHON_DIR, NULL};
    char *folder = vmt_find_installed(folders, "sitecustomize.py");
    if (!folder)
        return vmt_error("--python needs " VMT_PYTHON_DIR ", which is missing: install vmtap's "
                         "engines, or configure without --with-python=no");
    *strrchr(folder, '/') = '\0';
    int status = vmt_prepend_folder("PYTHONPATH", folder);
    free(folder);

    struct vmt_executable executable = vmt_executable_of(launch->command[0]);
    char option = find_hindrance(launch, &executable);
    vmt_executable_free(&executable);
    if (option) {
        vmt_note("%s runs Python with -%c, which keeps --python from loading the probes: leave "
                 "that out, or `import vmtap` in the program",
                 launch->command[0], option);
        launch->warned = true;
    }
    return status;
}
