#include "output/report/diff.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/export.h"
#include "cli/input_file.h"
#include "cli/report.h"

enum { EVENTS = 0x100, FAIL_OVER, VERSUS };

struct request {
    struct cli_input inputs[2];
    struct vmt_report sides[2];
    char **paths;
    int path_count, first_after;
    const char *output;
    bool events, gated, help;
    double allowed;
};

static void help(void)
{
    printf("usage: vmtap diff [OPTIONS] BEFORE AFTER\n"
           "       vmtap diff [OPTIONS] BEFORE... --vs AFTER...\n\n"
           "Ranks what changed in time, calls and bytes between recordings or folded stacks.\n\n"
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
           "  vmtap diff -o change.html old/*.rec --vs new/*.rec\n",
           cli_input_help);
}

static int take_option(struct request *request, int option, char **argv)
{
    switch (option) {
    case 1:
        request->paths[request->path_count++] = optarg;
        return 0;
    case VERSUS:
        request->first_after = request->path_count;
        return 0;
    case 'h':
        request->help = true;
        return 0;
    case 'o':
        request->output = optarg;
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

static int parse(struct request *request, int argc, char **argv)
{
    static const struct option options[] = {{"events", no_argument, NULL, EVENTS},
                                            {"fail-over", required_argument, NULL, FAIL_OVER},
                                            {"vs", no_argument, NULL, VERSUS},
                                            {"output", required_argument, NULL, 'o'},
                                            {"help", no_argument, NULL, 'h'},
                                            CLI_REPORT_OPTIONS,
                                            {0}};
    for (int option; (option = getopt_long(argc, argv, "-:o:n:h", options, NULL)) != -1;)
        if (take_option(request, option, argv))
            return CLI_USAGE;
    while (optind < argc)
        request->paths[request->path_count++] = argv[optind++];
    if (request->help)
        return 0;
    if (request->first_after < 0 && request->path_count == 2)
        request->first_after = 1;
    if (request->first_after < 1 || request->first_after == request->path_count)
        return cli_usage_error("diff", "name two files, or two lists of files with --vs between");
    if (request->events && (request->path_count > 2 || request->gated || request->output))
        return cli_usage_error("diff", "--events takes two traces, and neither --fail-over nor -o");
    if (request->output && request->sides->json)
        return cli_usage_error("diff", "-o writes a page; --json writes to standard output");
    const struct vmt_exporter *named =
        request->output ? vmt_exporter_for_file(request->output) : NULL;
    if (named && named->write != vmt_export_html)
        return cli_usage_error("diff", "-o writes an HTML page, not %s", named->name);
    return 0;
}

static bool read_in_step(struct request *request, struct vmt_divergence *divergence)
{
    struct cli_reading readings[2];
    int begun = 0;
    bool read = true;
    for (int side = 0; side < 2; side++) {
        struct cli_input *input = &request->inputs[side];
        struct vmt_observer observer = vmt_divergence_observer(divergence, side);
        readings[side] = (struct cli_reading){
            .input = input, .file = input->files.at, .profile = vmt_profile_new()};
        vmt_profile_prepare(readings[side].profile, input->origin, &input->filter, &observer);
    }
    while (begun < 2 && cli_reading_begin(&readings[begun]))
        begun++;
    for (int side; begun == 2 && (side = vmt_divergence_next(divergence)) >= 0;)
        divergence->sides[side].ended = !cli_reading_step(&readings[side], 4096);
    for (int side = 0; side < 2; side++) {
        read &= side < begun && cli_reading_end(&readings[side]);
        vmt_profile_free(readings[side].profile);
    }
    return read;
}

static int compare_events(struct request *request)
{
    struct vmt_divergence divergence;
    for (int side = 0; side < 2; side++) {
        const struct vmt_process *process = request->sides[side].profile->processes.at;
        const char *path = request->inputs[side].files.at->path;
        if (!(process->mode & VMT_MODE_TRACE))
            return cli_error("%s is not a trace; --events needs `vmtap record --trace`", path);
        if (process->dropped_events)
            cli_note("warning: %s: the runs may diverge only where events were dropped", path);
    }
    vmt_divergence_begin(&divergence, request->sides[0].profile, request->sides[1].profile);
    bool read = read_in_step(request, &divergence);
    if (read)
        vmt_write_divergence(request->sides, &divergence);
    vmt_divergence_clear(&divergence);
    return read ? 0 : CLI_FAILURE;
}

static int gate(const struct request *request, unsigned values)
{
    int status = 0;
    for (enum vmt_value value = 0; value < VMT_VALUES; value++) {
        struct vmt_change change = vmt_total_change(request->sides, value);
        double growth = (double)change.after - (double)change.before;
        const char *noun = vmt_value_names[value].noun;
        if (!(values >> value & 1))
            continue;
        if (request->inputs->filter.function && !change.before && !change.after &&
            value == VMT_TIME)
            status = cli_error("neither side has any time in %s, so nothing was compared",
                               request->inputs->filter.function);
        if (100 * growth <= request->allowed * (double)change.before)
            continue;
        if (vmt_change_is_noise(&change))
            cli_note("%s: %s is within sampling noise, and passes; record more samples", noun,
                     vmt_change_percent(&change).text);
        else
            status = cli_error("%s: %s is over the limit of %g%%", noun,
                               vmt_change_percent(&change).text, request->allowed);
    }
    return status;
}

static int compare_values(struct request *request)
{
    const struct vmt_profile *before = request->sides[0].profile;
    const struct vmt_profile *after = request->sides[1].profile;
    unsigned usual = 1U << VMT_TIME | 1U << VMT_CALLS | 1U << VMT_BYTES;
    unsigned values = request->inputs->value_given
                          ? 1U << request->inputs->value
                          : usual & vmt_profile_values(before) & vmt_profile_values(after);
    if (before->unitless != after->unitless)
        cli_note("warning: the folded counts are taken as nanoseconds; --unit says otherwise");
    if ((values & 1U << VMT_TIME) && !before->processes.at->folded &&
        !after->processes.at->folded &&
        vmt_profile_has(before, VMT_CALLS) != vmt_profile_has(after, VMT_CALLS))
        cli_note("warning: only one side is a trace, and tracing takes time itself");
    if (!request->output)
        vmt_write_diff(request->sides, values);
    return request->gated ? gate(request, values) : 0;
}

static int compare(struct request *request)
{
    const int firsts[] = {0, request->first_after, request->path_count};
    int status = 0;
    for (int side = 0; side < 2 && status == 0; side++)
        status = cli_input_open(&request->inputs[side], firsts[side + 1] - firsts[side],
                                request->paths + firsts[side]);
    if (status == 0 && request->output)
        status = cli_export_to(vmt_exporter_named("html"), request->output, &request->inputs[1],
                               &request->inputs[0]);
    if (status != 0 || (request->output && !request->gated))
        return status;
    for (int side = 0; side < 2; side++)
        if (!vmt_report_read(&request->sides[side], NULL))
            return CLI_FAILURE;
    return request->events ? compare_events(request) : compare_values(request);
}

int cli_diff(int argc, char **argv)
{
    struct request request = {.paths = vmt_allocate((size_t)argc, sizeof(char *)),
                              .first_after = -1};
    int status = parse(&request, argc, argv);
    if (status == 0 && request.help) {
        help();
    } else if (status == 0) {
        request.inputs[0].needs_value = true;
        request.inputs[1] = request.inputs[0];
        request.sides[0].out = stdout;
        request.sides[1] = request.sides[0];
        for (int side = 0; side < 2; side++) {
            request.sides[side].source = &request.inputs[side].source;
            request.sides[side].profile = vmt_profile_new();
        }
        status = compare(&request);
        for (int side = 0; side < 2; side++) {
            vmt_profile_free(request.sides[side].profile);
            cli_input_close(&request.inputs[side]);
        }
    }
    free(request.paths);
    return status;
}
