#include "cli/reading.h"
#include "format/units.h"

#include <langinfo.h>
#include <locale.h>
#include <string.h>

static const struct view {
    const char *option, *argument;
    vmt_write_report *write;
    bool shows_events; /* which a filter may keep though it keeps no stack */
    const char *summary;
} views[] = {
    {"functions", NULL, vmt_report_functions, false, "self and total by function; the default"},
    {"tree", NULL, vmt_report_tree, false, "the call tree"},
    {"callers", "NAME", vmt_report_callers, false, "who calls a function, and who calls them"},
    {"lines", "NAME", vmt_report_lines, false,
     "the source of a function, with the time of each line"},
    {"gc", NULL, vmt_report_gc, true, "pauses, phases, and the stacks that triggered the worst"},
    {"alloc", NULL, vmt_report_alloc, false,
     "bytes allocated and still live, by function and kind"},
    {"tasks", NULL, vmt_report_tasks, true, "slow tasks, their profiles and their causes"},
    {"counters", NULL, vmt_report_counters, true, "the range and course of each counter"},
    {"marks", NULL, vmt_report_marks, true, "marks, with their times and stacks"},
    {"compiles", NULL, vmt_report_compiles, true, "compiles by source"},
    {"threads", NULL, vmt_report_threads, false, "time by context and thread, with their ids"},
};

enum { VIEWS = sizeof views / sizeof *views };
enum { FIRST_VIEW = 0x100, MIN = 0x200, SLOWER };

static const struct option other_options[] = {{"min", required_argument, NULL, MIN},
                                              {"slower", required_argument, NULL, SLOWER},
                                              {"help", no_argument, NULL, 'h'},
                                              CLI_REPORT_OPTIONS,
                                              {0}};

static void help(void)
{
    puts("usage: vmtap report [VIEW] [OPTIONS] [FILE...]\n\n"
         "Sums recordings or folded stacks. FILE defaults to vmtap.rec; - is standard input.\n\n"
         "Views:");
    for (const struct view *view = views; view < views + VIEWS; view++)
        printf("      --%s %-*s %s\n", view->option, 14 - (int)strlen(view->option),
               view->argument ? view->argument : "", view->summary);
    printf("\nOptions:\n"
           "      --json            the same for programs\n"
           "  -n, --limit ROWS      at most so many rows; 0 for all\n"
           "      --sort ORDER      self or total, for functions\n"
           "      --min PERCENT     leave smaller branches out of a tree; 1 by default\n"
           "      --depth FRAMES    how deep to show a tree or a stack\n"
           "      --slower DURATION every task that took longer; implies --tasks\n"
           "%s\nExamples:\n"
           "  vmtap report\n"
           "  vmtap report --callers string.gsub --children server.rec\n"
           "  vmtap report --value cpu --task 'GET /search'\n"
           "  vmtap report --tasks --slower 16ms\n"
           "  vmtap report --alloc --from warm --to done\n",
           cli_input_help);
}

static bool locale_is_utf8(void)
{
    bool utf8 = setlocale(LC_CTYPE, "") && !strcmp(nl_langinfo(CODESET), "UTF-8");
    setlocale(LC_CTYPE, "C");
    return utf8;
}

struct request {
    const struct view *view;
    struct vmt_report report;
    struct vmt_input input;
};

static int choose_view(struct request *request, const struct view *view)
{
    if (request->view && request->view != view)
        return vmt_usage_error("report", "--%s and --%s are two views; choose one",
                               request->view->option, view->option);
    request->view = view;
    request->report.argument = view->argument ? optarg : NULL;
    return 0;
}

static int take_option(struct request *request, int option, char **argv)
{
    struct vmt_report *report = &request->report;
    const struct view *view = views;
    if (option >= FIRST_VIEW && option < FIRST_VIEW + VIEWS)
        return choose_view(request, &views[option - FIRST_VIEW]);
    switch (option) {
    case MIN:
        return cli_percent_option("report", "--min", &report->min_percent);
    case SLOWER:
        report->slower_given = true;
        if (!vmt_parse_duration(optarg, &report->slower))
            return vmt_usage_error("report", "--slower takes a duration such as 16ms, not \"%s\"",
                                   optarg);
        while (view->write != vmt_report_tasks)
            view++;
        return choose_view(request, view);
    default:
        return cli_report_option(report, &request->input, option, argv);
    }
}

static int run(struct request *request, int count, char **paths)
{
    struct vmt_report *report = &request->report;
    struct vmt_input *input = &request->input;
    const struct view *view = request->view ? request->view : views;
    vmt_write_report *write = view->write;
    if (write == vmt_report_alloc && !input->value_given)
        input->value = VMT_BYTES;
    if (write == vmt_report_alloc && input->value < VMT_BYTES)
        return vmt_usage_error("report", "--alloc ranks by bytes, objects, live or live-objects");
    if (report->min_percent < 0)
        report->min_percent = report->json ? 0 : 1;
    input->needs_value = true;
    input->shows_events = view->shows_events;
    report->out = stdout;
    report->source = &input->source;
    report->value = input->value;
    report->value_given = input->value_given;
    report->unicode = locale_is_utf8();
    report->profile = vmt_profile_new();
    int status = vmt_input_open(input, count, paths);
    if (status == 0 && !write(report))
        status = report->problem ? vmt_error("%s \"%s\"", report->problem, report->argument)
                                 : VMT_FAILURE;
    if (status == 0 && input->blank && !report->rows)
        status = vmt_input_blank(input);
    vmt_profile_free(report->profile);
    vmt_input_close(input);
    return status;
}

int cli_report(int argc, char **argv)
{
    struct option options[VIEWS + sizeof other_options / sizeof *other_options];
    struct request request = {.report.min_percent = -1};
    for (int at = 0; at < VIEWS; at++)
        options[at] =
            (struct option){views[at].option, views[at].argument ? required_argument : no_argument,
                            NULL, FIRST_VIEW + at};
    memcpy(options + VIEWS, other_options, sizeof other_options);
    for (int option; (option = getopt_long(argc, argv, ":n:h", options, NULL)) != -1;) {
        if (option == 'h') {
            help();
            return 0;
        }
        if (take_option(&request, option, argv))
            return VMT_USAGE;
    }
    return run(&request, argc - optind, argv + optind);
}
