#include "cli/reading.h"

#include "format/units.h"

#include <errno.h>
#include <string.h>

#define FILTER_HELP                                                                                \
    "      --children        add the files of each FILE's child processes, FILE.PID\n"             \
    "      --context NAME    only this context: its name, a pattern, or its id\n"                  \
    "      --thread ID       only this thread of the engine, or this OS thread\n"                  \
    "      --task NAME       only while such a task runs: its name, or a pattern\n"                \
    "      --function NAME   only stacks that hold it: a name, FILE:LINE, or a pattern with *\n"   \
    "      --from WHEN       start at a time, such as 1.5s, or at a mark: NAME, or NAME#3\n"       \
    "      --to WHEN         stop at a time, or at the next such mark\n"                           \
    "      --unit DURATION   the time that a count of 1 stands for in folded input\n"

const char cli_filter_help[] = FILTER_HELP;
const char cli_input_help[] =
    "      --value VALUE     time, cpu, wait, compiled, samples, calls, bytes, objects, live, "
    "live-objects\n" FILTER_HELP;

static int choose_value(struct vmt_input *input, const char *command)
{
    for (int value = 0; value < VMT_VALUES; value++) {
        if (!strcmp(optarg, vmt_value_names[value].option)) {
            input->value = (enum vmt_value)value;
            input->value_given = true;
            return 0;
        }
    }
    return vmt_usage_error(command, "there is no value \"%s\"", optarg);
}

int cli_input_option(struct vmt_input *input, int option, char *const *argv)
{
    char *end;
    switch (option) {
    case CLI_INPUT_CONTEXT:
        input->filter.context = optarg;
        return 0;
    case CLI_INPUT_THREAD:
        errno = 0;
        input->filter.by_thread = true;
        input->filter.thread = strtoull(optarg, &end, 0);
        if (errno || end == optarg || *end || *optarg == '-')
            return vmt_usage_error(argv[0],
                                   "--thread takes an id that `vmtap report --threads` lists, "
                                   "not \"%s\"",
                                   optarg);
        return 0;
    case CLI_INPUT_FUNCTION:
        input->filter.function = optarg;
        return 0;
    case CLI_INPUT_TASK:
        input->filter.task = optarg;
        return 0;
    case CLI_INPUT_CHILDREN:
        input->children = true;
        return 0;
    case CLI_INPUT_FROM:
        input->from = optarg;
        return 0;
    case CLI_INPUT_TO:
        input->to = optarg;
        return 0;
    case CLI_INPUT_VALUE:
        return choose_value(input, argv[0]);
    case CLI_INPUT_UNIT:
        if (!vmt_parse_interval(optarg, &input->unit) || !input->unit)
            return vmt_usage_error(argv[0], "--unit takes a duration such as 1ms, not \"%s\"",
                                   optarg);
        return 0;
    default:
        return cli_bad_option(argv[0], option, argv);
    }
}

/* A limit of 0 is none. */
static int limit_option(const char *command, const char *option, size_t *limit)
{
    char *end;
    errno = 0;
    unsigned long value = strtoul(optarg, &end, 10);
    if (errno || *end || *optarg < '0' || *optarg > '9')
        return vmt_usage_error(command, "%s takes a whole number, not \"%s\"", option, optarg);
    *limit = value ? value : SIZE_MAX;
    return 0;
}

int cli_percent_option(const char *command, const char *option, double *percent)
{
    char *end;
    *percent = strtod(optarg, &end);
    if (end == optarg || end[*end == '%'] || !(*percent >= 0 && *percent < 1e9))
        return vmt_usage_error(command, "%s takes a percentage such as 5 or 0.5, not \"%s\"",
                               option, optarg);
    return 0;
}

int cli_report_option(struct vmt_report *report, struct vmt_input *input, int option,
                      char *const *argv)
{
    size_t depth = 0;
    int status = 0;
    switch (option) {
    case CLI_REPORT_JSON:
        report->json = true;
        return 0;
    case 'n':
        return limit_option(argv[0], "--limit", &report->limit);
    case CLI_REPORT_SORT:
        report->by_total = !strcmp(optarg, "total");
        if (!report->by_total && strcmp(optarg, "self") != 0)
            return vmt_usage_error(argv[0], "--sort takes self or total, not \"%s\"", optarg);
        return 0;
    case CLI_REPORT_DEPTH:
        status = limit_option(argv[0], "--depth", &depth);
        report->depth = depth < VMT_MAX_DEPTH ? (uint32_t)depth : VMT_MAX_DEPTH;
        return status;
    default:
        return cli_input_option(input, option, argv);
    }
}
