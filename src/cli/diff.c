#include "diff/diff.h"
#include "cli/reading.h"
#include "output/formats.h"

enum { EVENTS = 0x100, FAIL_OVER, VERSUS, RUNS };

static int help(void)
{
    printf("usage: vmtap diff [OPTIONS] BEFORE AFTER\n"
           "       vmtap diff [OPTIONS] [--runs] BEFORE... --vs AFTER...\n\n"
           "Ranks what changed in time, calls and bytes between recordings or folded stacks.\n\n"
           "      --runs            take each file as one repetition: means, and their intervals\n"
           "      --fail-over PERCENT  exit with 1 if a total grew by more, and beyond the noise\n"
           "      --events          for two traces, show where their calls first diverge\n"
           "  -o, --output PAGE     draw the difference as an HTML page\n"
           "      --json            the same for programs\n"
           "  -n, --limit ROWS      at most so many rows; 0 for all\n"
           "      --sort ORDER      compare self or total\n"
           "      --depth FRAMES    how much of a stack --events shows\n"
           "%s\nExamples:\n"
           "  vmtap diff old.rec new.rec\n"
           "  vmtap diff --fail-over 5 --value calls main.rec branch.rec\n"
           "  vmtap diff --fail-over 10 --runs main-*.rec --vs branch-*.rec\n"
           "  vmtap diff -o change.html old/*.rec --vs new/*.rec\n",
           cli_input_help);
    return 0;
}

static int take_option(struct vmt_diff *request, int option, char **argv)
{
    switch (option) {
    case 1:
        request->paths[request->path_count++] = optarg;
        return 0;
    case VERSUS:
        request->first_after = request->path_count;
        return 0;
    case 'o':
        request->output = optarg;
        return 0;
    case RUNS:
        request->repeated = true;
        return 0;
    case EVENTS:
        request->events = true;
        return 0;
    case FAIL_OVER:
        request->gated = true;
        return cli_percent_option("diff", "--fail-over", &request->allowed);
    default:
        return cli_report_option(request->sides, request->inputs, option, argv);
    }
}

static int run(struct vmt_diff *request, int argc, char **argv)
{
    static const struct option options[] = {{"events", no_argument, NULL, EVENTS},
                                            {"fail-over", required_argument, NULL, FAIL_OVER},
                                            {"runs", no_argument, NULL, RUNS},
                                            {"vs", no_argument, NULL, VERSUS},
                                            {"output", required_argument, NULL, 'o'},
                                            {"help", no_argument, NULL, 'h'},
                                            CLI_REPORT_OPTIONS,
                                            {0}};
    for (int option; (option = getopt_long(argc, argv, "-:o:n:h", options, NULL)) != -1;) {
        if (option == 'h')
            return help();
        if (take_option(request, option, argv))
            return VMT_USAGE;
    }
    while (optind < argc)
        request->paths[request->path_count++] = argv[optind++];
    if (request->first_after < 0 && request->path_count == 2)
        request->first_after = 1;
    if (request->first_after < 1 || request->first_after == request->path_count)
        return vmt_usage_error("diff", "name two files, or two lists of files with --vs between");
    if (request->events && (request->path_count > 2 || request->gated || request->output ||
                            request->repeated || request->inputs->children))
        return vmt_usage_error(
            "diff",
            "--events takes two traces, and none of --fail-over, -o, --runs and --children");
    if (request->output && request->sides->json)
        return vmt_usage_error("diff", "-o writes a page; --json writes to standard output");
    const struct vmt_exporter *named =
        request->output ? vmt_exporter_for_file(request->output) : NULL;
    if (named && named->write != vmt_export_html)
        return vmt_usage_error("diff", "-o writes an HTML page, not %s", named->name);
    return vmt_diff(request);
}

int cli_diff(int argc, char **argv)
{
    struct vmt_diff request = {.paths = vmt_allocate((size_t)argc, sizeof(char *)),
                               .first_after = -1};
    int status = run(&request, argc, argv);
    free(request.paths);
    return status;
}
