#include "cli/export.h"

#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/input_file.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void help(void)
{
    puts("usage: vmtap export [--format FORMAT] [-o FILE] [OPTIONS] [FILE...]\n\n"
         "Writes recordings or folded stacks in another format. FILE defaults to vmtap.rec.\n\n"
         "  -f, --format FORMAT   by default, the ending of -o chooses it\n"
         "  -o, --output FILE     by default, standard output");
    printf("%s\nFormats:\n", cli_input_help);
    for (const struct vmt_exporter *exporter = vmt_exporters; exporter->name; exporter++)
        printf("  %-8s %-43s %s\n", exporter->name, exporter->summary, exporter->endings);
    puts("\nExamples:\n"
         "  vmtap export -o profile.html\n"
         "  vmtap export -o heap.svg --value live vmtap.rec\n"
         "  vmtap export --format folded --value calls worker-*.rec | sort");
}

static bool is_input(const struct cli_input *input, const struct stat *status)
{
    for (size_t at = 0; input && at < input->files.count; at++)
        if (input->files.at[at].status.st_dev == status->st_dev &&
            input->files.at[at].status.st_ino == status->st_ino)
            return true;
    return false;
}

/* The file that takes the output's place once it is whole; empty if there is none. */
static char draft[PATH_MAX];

static void remove_draft(int signal_number)
{
    unlink(draft);
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static FILE *open_draft(const char *path, const struct stat *older)
{
    mode_t mask = umask(0);
    umask(mask);
    bool fits = snprintf(draft, sizeof draft, "%s.XXXXXX", path) < (int)sizeof draft;
    int fd = fits ? mkstemp(draft) : -1;
    if (fd < 0) {
        draft[0] = '\0';
        return fopen(path, "wb");
    }
    fchmod(fd, older ? older->st_mode & 0777 : 0666 & ~mask);
    if (signal(SIGINT, remove_draft) == SIG_IGN)
        signal(SIGINT, SIG_IGN);
    signal(SIGTERM, remove_draft);
    return fdopen(fd, "wb");
}

static int write_file(const struct vmt_exporter *exporter, struct vmt_export *job, const char *path)
{
    struct stat older;
    bool exists = lstat(path, &older) == 0;
    draft[0] = '\0';
    job->out = exists && !S_ISREG(older.st_mode) ? fopen(path, "wb")
                                                 : open_draft(path, exists ? &older : NULL);
    if (!job->out)
        return cli_error("cannot write %s: %s", path, strerror(errno));
    int status = exporter->write(job) ? 0 : CLI_FAILURE;
    bool failed = ferror(job->out);
    failed |= fclose(job->out) != 0;
    if (status == 0 && (failed || (draft[0] && rename(draft, path) != 0)))
        status = cli_error("cannot write %s: %s", path, strerror(errno));
    if (status != 0 && draft[0])
        unlink(draft);
    return status;
}

int cli_export_to(const struct vmt_exporter *exporter, const char *path, struct cli_input *input,
                  struct cli_input *before)
{
    struct stat existing;
    bool standard = !path || !strcmp(path, "-");
    if (standard && exporter->binary && isatty(STDOUT_FILENO))
        return cli_error("%s is not text; name a file with -o", exporter->name);
    if (!standard && stat(path, &existing) == 0 &&
        (is_input(input, &existing) || is_input(before, &existing)))
        return cli_error("%s is also an input; name another file with -o", path);
    char *title = cli_input_title(input);
    struct vmt_export job = {.out = stdout,
                             .source = &input->source,
                             .before = before ? &before->source : NULL,
                             .value = input->value,
                             .title = title};
    input->needs_value = true;
    int status = standard ? !exporter->write(&job) : write_file(exporter, &job, path);
    free(title);
    return status;
}

int cli_export(int argc, char **argv)
{
    static const struct option options[] = {{"format", required_argument, NULL, 'f'},
                                            {"output", required_argument, NULL, 'o'},
                                            {"help", no_argument, NULL, 'h'},
                                            CLI_INPUT_OPTIONS,
                                            {0}};
    struct cli_input input = {0};
    const struct vmt_exporter *exporter = NULL;
    const char *path = NULL;
    for (int option; (option = getopt_long(argc, argv, ":f:o:h", options, NULL)) != -1;) {
        if (option == 'h') {
            help();
            return 0;
        }
        if (option == 'o') {
            path = optarg;
        } else if (option == 'f') {
            exporter = vmt_exporter_named(optarg);
            if (!exporter)
                return cli_usage_error("export", "there is no format \"%s\"", optarg);
        } else if (cli_input_option(&input, option, argv)) {
            return CLI_USAGE;
        }
    }
    if (!exporter && !path)
        return cli_usage_error("export", "choose a format with --format, or a file with -o");
    if (!exporter && !(exporter = vmt_exporter_for_file(path)))
        return cli_usage_error("export", "cannot tell a format from the name %s: add --format",
                               path);
    int status = cli_input_open(&input, argc - optind, argv + optind);
    if (status == 0)
        status = cli_export_to(exporter, path, &input, NULL);
    cli_input_close(&input);
    return status;
}
