#include "view/view.h"
#include "cli/reading.h"

static const char help[] =
    "usage: vmtap view [OPTIONS] [FILE...]\n"
    "       vmtap view [OPTIONS] --diff BEFORE AFTER\n\n"
    "Writes recordings or folded stacks as one page, FILE.html, and opens it in a browser.\n"
    "The page needs no server and no network. A FILE that is a page already is just opened.\n\n"
    "  -o, --output PAGE     write the page here\n"
    "      --diff            draw what changed from BEFORE to AFTER\n"
    "      --no-open         only write the page\n"
    "      --source          put the source text of a --lines recording in the page\n"
    "      --value VALUE     time, cpu, wait, calls, bytes, live; the one shown first\n";

static const char examples[] = "\nExamples:\n"
                               "  vmtap view                       # vmtap.rec\n"
                               "  vmtap view --from 2s --to 3s server.rec\n"
                               "  vmtap view --diff old.rec new.rec\n"
                               "  BROWSER=firefox vmtap view worker.*.rec\n";

int cli_view(int argc, char **argv)
{
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'},
        {"diff", no_argument, NULL, 'd'},
        {"no-open", no_argument, NULL, 'n'},
        {"source", no_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'},
        CLI_INPUT_OPTIONS,
        {0},
    };
    struct vmt_view request = {0};
    bool shaped = false;
    for (int option; (option = getopt_long(argc, argv, ":o:h", options, NULL)) != -1;) {
        int status = 0;
        shaped |= option != 'n';
        if (option == 'h') {
            printf("%s%s%s", help, cli_filter_help, examples);
            return 0;
        }
        if (option == 'o')
            request.output = optarg;
        else if (option == 'd')
            request.diff = true;
        else if (option == 'n')
            request.stay = true;
        else if (option == 's')
            request.input.with_source = true;
        else
            status = cli_input_option(&request.input, option, argv);
        if (status != 0)
            return status;
    }
    int count = argc - optind;
    if (request.diff && count != 2)
        return vmt_usage_error("view", "--diff needs two files, BEFORE and AFTER");
    if (request.diff && request.input.with_source)
        return vmt_usage_error("view", "a diff shows no lines, so it takes no --source");
    if (count == 1 && vmt_exporter_for_file(argv[optind]) == vmt_exporter_named("html"))
        return shaped ? vmt_usage_error("view",
                                        "%s is a finished page: give the options with "
                                        "its recording",
                                        argv[optind])
                      : vmt_show_page(argv[optind], request.stay);
    return vmt_view_files(&request, count, argv + optind);
}
