#include "view/view.h"

#include "base/caller.h"
#include "base/child.h"
#include "base/message.h"
#include "base/paths.h"
#include "base/text.h"
#include "format/options.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static bool is_input(const struct vmt_input *input, const struct stat *status)
{
    for (size_t at = 0; input && at < input->files.count; at++)
        if (input->files.at[at].status.st_dev == status->st_dev &&
            input->files.at[at].status.st_ino == status->st_ino)
            return true;
    return false;
}

int vmt_export_to(const struct vmt_exporter *exporter, const char *path, mode_t mode,
                  struct vmt_input *input, struct vmt_input *before)
{
    struct stat existing;
    bool standard = !path || !strcmp(path, "-");
    if (standard && exporter->binary && isatty(STDOUT_FILENO))
        return vmt_error("%s is not text; name a file with -o", exporter->name);
    if (!standard && stat(path, &existing) == 0 &&
        (is_input(input, &existing) || is_input(before, &existing)))
        return vmt_error("%s is also an input; name another file with -o", path);
    struct vmt_draft draft = {path, mode, .out = stdout};
    if (!standard && vmt_draft_open(&draft) != 0)
        return VMT_FAILURE;
    char *title = vmt_input_title(input);
    struct vmt_export job = {.out = draft.out,
                             .source = &input->source,
                             .before = before ? &before->source : NULL,
                             .value = input->value,
                             .with_source = input->with_source,
                             .title = title,
                             .say = vmt_note};
    input->needs_value = true;
    int status = exporter->write(&job) ? 0 : VMT_FAILURE;
    free(title);
    return standard ? status : vmt_draft_close(&draft, status);
}

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value;
}

/* A shell command that takes a path, or NULL where there is no screen. Free it. */
static char *browser_command(void)
{
    const char *chosen = getenv("BROWSER");
    if (chosen && *chosen) {
        char *command = vmt_copy_text(chosen, strcspn(chosen, ":"));
        char *placeholder = strstr(command, "%s");
        if (placeholder)
            *placeholder = '\0';
        return command;
    }
#ifdef __APPLE__
    return vmt_format("open");
#endif
    return is_set("DISPLAY") || is_set("WAYLAND_DISPLAY") ? vmt_format("xdg-open") : NULL;
}

/* The browser outlives this process. One that is still there after a second has started. */
static bool launch(const char *command, const char *path)
{
    char *script = vmt_format("%s \"$1\"", command);
    char *const shell[] = {"/bin/sh", "-c", script, "sh", (char *)path, NULL};
    pid_t child =
        vmt_spawn(&(struct vmt_child){.command = shell, .detached = true, .as_caller = true});
    free(script);
    int status = 0;
    for (int waits = 0; child > 0 && waits < 100 && waitpid(child, &status, WNOHANG) == 0; waits++)
        nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    return child > 0 && status == 0;
}

int vmt_show_page(const char *page, bool stay)
{
    char *path = realpath(page, NULL);
    if (!path)
        return vmt_error("cannot open %s: %s", page, strerror(errno));
    char *command = stay ? NULL : browser_command();
    int status = 0;
    if (!command)
        vmt_note("the page is %s%s", path, stay ? "" : "; open it in a browser");
    else if (launch(command, path))
        vmt_note("opened %s", path);
    else
        status =
            vmt_error("`%s` could not open %s; open it by hand, or set BROWSER", command, path);
    free(command);
    free(path);
    return status;
}

/* Beside the file if that can be, as a confined browser may not see /tmp. NULL after an error. */
static char *choose_page(const char *file, const char *ending)
{
    struct stat about;
    char *folder = vmt_folder_of(file);
    vmt_act_as_caller();
    bool beside = strcmp(file, "-") != 0 && lstat(file, &about) == 0 && S_ISREG(about.st_mode) &&
                  faccessat(AT_FDCWD, folder, W_OK, AT_EACCESS) == 0;
    free(folder);
    folder = beside ? NULL : vmt_temporary_folder();
    vmt_act_as_self();
    char *page = folder ? vmt_format("%s/vmtap.html", folder) : NULL;
    free(folder);
    return beside ? vmt_format("%s%s", file, ending) : page;
}

int vmt_view_files(struct vmt_view *view, int count, char *const *files)
{
    view->input.needs_value = view->input.in_each_file = view->diff;
    struct vmt_input *input = &view->input, before = *input;
    char *chosen = NULL;
    int status = view->diff ? vmt_input_open(&before, 1, files) : 0;
    if (status == 0)
        status = vmt_input_open(input, count - view->diff, files + view->diff);
    if (status == 0 && !view->output) {
        chosen = choose_page(count ? files[view->diff] : VMT_DEFAULT_PATH,
                             view->diff ? ".diff.html" : ".html");
        status = chosen ? 0 : VMT_FAILURE;
    }
    const char *page = chosen ? chosen : view->output;
    if (status == 0)
        status = vmt_export_to(vmt_exporter_named("html"), page, chosen ? VMT_PRIVATE : VMT_SHARED,
                               input, view->diff ? &before : NULL);
    if (status == 0 && strcmp(page, "-") != 0)
        status = vmt_show_page(page, view->stay);
    free(chosen);
    vmt_input_close(input);
    vmt_input_close(&before);
    return status;
}
