#include "record/launch.h"

#include "base/message.h"
#include "base/paths.h"
#include "base/text.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void vmt_launch_free(struct vmt_launch *launch)
{
    for (size_t at = 0; at < launch->words.count; at++)
        free(launch->words.at[at]);
    free(launch->words.at);
}

static bool is_regular(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && S_ISREG(about.st_mode);
}

static char *find(const char *name)
{
    if (!strchr(name, '/'))
        return vmt_find_program(getenv("PATH"), name, is_regular);
    return is_regular(name) && access(name, X_OK) == 0 ? vmt_format("%s", name) : NULL;
}

struct vmt_executable vmt_executable_of(const char *name)
{
    struct vmt_executable executable = {.path = find(name)};
    char line[256] = "";
    char interpreter[sizeof line];
    char option[sizeof line] = "";
    FILE *file = executable.path ? fopen(executable.path, "r") : NULL;
    if (!file)
        return executable;
    bool is_script = fgets(line, sizeof line, file) &&
                     sscanf(line, "#! %255s %255[^\n]", interpreter, option) > 0;
    fclose(file);
    if (!is_script)
        return executable;
    for (size_t end = strlen(option); end && strchr(" \t", option[end - 1]);)
        option[--end] = '\0';
    executable.script = executable.path;
    bool through_env = !strcmp(vmt_base_name(interpreter), "env");
    executable.path = find(through_env ? option : interpreter);
    if (*option && !through_env)
        executable.option = vmt_format("%s", option);
    return executable;
}

void vmt_executable_free(struct vmt_executable *executable)
{
    free(executable->path);
    free(executable->script);
    free(executable->option);
}

void vmt_replace_executable(struct vmt_launch *launch, const struct vmt_executable *executable,
                            const char *path)
{
    struct vmt_launch old = *launch;
    const char *first[] = {path, executable->option, executable->script};
    memset(&launch->words, 0, sizeof launch->words);
    for (size_t at = 0; at < sizeof first / sizeof *first; at++)
        if (first[at])
            *VMT_APPEND(launch->words) = vmt_format("%s", first[at]);
    for (char *const *word = old.command + 1; *word; word++)
        *VMT_APPEND(launch->words) = vmt_format("%s", *word);
    *VMT_APPEND(launch->words) = NULL;
    launch->command = launch->words.at;
    vmt_launch_free(&old);
}

int vmt_prepend_folder(const char *variable, const char *folder)
{
    const char *others = getenv(variable);
    if (strpbrk(folder, ":;$"))
        return vmt_error("the probed engine is in %s, and %s cannot hold ':', ';' or '$': install "
                         "vmtap in another folder",
                         folder, variable);
    /* An empty element would mean the current folder. */
    char *list = vmt_format("%s%s%s", folder, others && *others ? ":" : "", others ? others : "");
    int status = setenv(variable, list, 1) == 0
                     ? 0
                     : vmt_error("cannot set %s: %s", variable, strerror(errno));
    free(list);
    return status;
}
