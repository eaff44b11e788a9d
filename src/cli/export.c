#include "cli/reading.h"
#include "view/view.h"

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

int cli_export(int argc, char **argv)
{
    static const struct option options[] = {{"format", required_argument, NULL, 'f'},
                                            {"output", required_argument, NULL, 'o'},
                                            {"help", no_argument, NULL, 'h'},
                                            CLI_INPUT_OPTIONS,
                                            {0}};
    struct vmt_input input = {0};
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
                return vmt_usage_error("export", "there is no format \"%s\"", optarg);
        } else if (cli_input_option(&input, option, argv)) {
            return VMT_USAGE;
        }
    }
    if (!exporter && !path)
        return vmt_usage_error("export", "choose a format with --format, or a file with -o");
    if (!exporter && !(exporter = vmt_exporter_for_file(path)))
        return vmt_usage_error("export", "cannot tell a format from the name %s: add --format",
                               path);
    int status = vmt_input_open(&input, argc - optind, argv + optind);
    if (status == 0)
        status = vmt_export_to(exporter, path, VMT_SHARED, &input, NULL);
    vmt_input_close(&input);
    return status;
}
