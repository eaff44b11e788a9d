/* vmtap view: writes the page, and hands it to a browser. */
#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/export.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static const char help[] =
    "usage: vmtap view [OPTIONS] [FILE...]\n"
    "       vmtap view [OPTIONS] --diff BEFORE AFTER\n\n"
    "Writes recordings or folded stacks as one page, FILE.html, and opens it in a browser.\n"
    "The page needs no server and no network. A FILE that is a page already is just opened.\n\n"
    "  -o, --output PAGE     write the page here\n"
    "      --diff            draw what changed from BEFORE to AFTER\n"
    "      --no-open         only write the page\n";

static const char examples[] = "\nExamples:\n"
                               "  vmtap view                       # vmtap.rec\n"
                               "  vmtap view --from 2s --to 3s server.rec\n"
                               "  vmtap view --diff old.rec new.rec\n"
                               "  BROWSER=firefox vmtap view worker.*.rec\n";

struct request {
    const char *output;
    bool diff, stay;
    struct cli_input input;
};

static char *joined(const char *first, const char *second)
{
    size_t size = strlen(first) + strlen(second) + 1;
    char *text = vmt_allocate(size, 1);
    snprintf(text, size, "%s%s", first, second);
    return text;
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
    return joined("open", "");
#endif
    return is_set("DISPLAY") || is_set("WAYLAND_DISPLAY") ? joined("xdg-open", "") : NULL;
}

/* The browser outlives this process. One that is still there after a second has started. */
static bool launch(const char *command, const char *path)
{
    char *script = joined(command, " \"$1\"");
    pid_t child = fork();
    if (child == 0) {
        int nothing = open("/dev/null", O_RDWR);
        for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
            dup2(nothing, descriptor);
        setsid();
        execl("/bin/sh", "sh", "-c", script, "sh", path, (char *)NULL);
        _exit(127);
    }
    free(script);
    int status = 0;
    for (int waits = 0; child > 0 && waits < 100 && waitpid(child, &status, WNOHANG) == 0; waits++)
        nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    return child > 0 && status == 0;
}

static int show(const char *page, bool stay)
{
    char *path = realpath(page, NULL);
    if (!path)
        return cli_error("cannot open %s: %s", page, strerror(errno));
    char *command = stay ? NULL : browser_command();
    int status = 0;
    if (!command)
        cli_note("the page is %s%s", path, stay ? "" : "; open it in a browser");
    else if (launch(command, path))
        cli_note("opened %s", path);
    else
        status =
            cli_error("`%s` could not open %s; open it by hand, or set BROWSER", command, path);
    free(command);
    free(path);
    return status;
}

/* Beside the file if that can be, as a confined browser may not see /tmp. NULL after an error. */
static char *choose_page(const char *file, const char *ending)
{
    struct stat about;
    const char *slash = strrchr(file, '/');
    char *folder = slash ? vmt_copy_text(file, (size_t)(slash - file) + 1) : joined(".", "");
    bool beside = strcmp(file, "-") != 0 && lstat(file, &about) == 0 && S_ISREG(about.st_mode) &&
                  access(folder, W_OK) == 0;
    free(folder);
    if (beside)
        return joined(file, ending);

    char *page = NULL;
    const char *temporary = getenv("TMPDIR");
    folder = joined(temporary && *temporary ? temporary : "/tmp", "/vmtap-XXXXXX");
    if (mkdtemp(folder))
        page = joined(folder, "/vmtap.html");
    else
        cli_error("cannot make %s: %s; name the page with -o", folder, strerror(errno));
    free(folder);
    return page;
}

static int write_and_show(struct request *request, int count, char *const *files)
{
    struct cli_input *input = &request->input, before = *input;
    input->needs_value = before.needs_value = input->value_given;
    int status = request->diff ? cli_input_open(&before, 1, files) : 0;
    if (status == 0)
        status = cli_input_open(input, count - request->diff, files + request->diff);
    if (status == 0) {
        char *page = request->output ? joined(request->output, "")
                                     : choose_page(count ? files[request->diff] : "vmtap.rec",
                                                   request->diff ? ".diff.html" : ".html");
        /* Nobody asked for a file there, so it is as private as a recording. */
        mode_t mask = umask(077);
        if (request->output)
            umask(mask);
        status = page ? cli_export_to(vmt_exporter_named("html"), page, input,
                                      request->diff ? &before : NULL)
                      : CLI_FAILURE;
        umask(mask);
        if (status == 0 && strcmp(page, "-") != 0)
            status = show(page, request->stay);
        free(page);
    }
    cli_input_close(input);
    cli_input_close(&before);
    return status;
}

int cli_view(int argc, char **argv)
{
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'},
        {"diff", no_argument, NULL, 'd'},
        {"no-open", no_argument, NULL, 'n'},
        {"help", no_argument, NULL, 'h'},
        CLI_INPUT_OPTIONS,
        {0},
    };
    struct request request = {0};
    bool shaped = false;
    for (int option; (option = getopt_long(argc, argv, ":o:h", options, NULL)) != -1;) {
        int status = 0;
        shaped |= option != 'n';
        if (option == 'h') {
            printf("%s%s%s", help, cli_input_help, examples);
            return 0;
        }
        if (option == 'o')
            request.output = optarg;
        else if (option == 'd')
            request.diff = true;
        else if (option == 'n')
            request.stay = true;
        else
            status = cli_input_option(&request.input, option, argv);
        if (status != 0)
            return status;
    }
    int count = argc - optind;
    if (request.diff && count != 2)
        return cli_usage_error("view", "--diff needs two files, BEFORE and AFTER");
    if (count == 1 && vmt_exporter_for_file(argv[optind]) == vmt_exporter_named("html"))
        return shaped ? cli_usage_error("view",
                                        "%s is a finished page: give the options with "
                                        "its recording",
                                        argv[optind])
                      : show(argv[optind], request.stay);
    return write_and_show(&request, count, argv + optind);
}
