#include "cli/cli.h"
#include "format/options.h"
#include "native/job.h"

static const char help[] =
    "usage: vmtap finish [--dispatch] [-o OUTPUT] [FILE...]\n"
    "\n"
    "Unwinds and names the native frames of a recording, and removes its copies of the stack.\n"
    "Run it where the recorded program and its libraries are; the result is readable anywhere.\n"
    "`vmtap record --native` does this for you. FILE defaults to " VMT_DEFAULT_PATH ".\n"
    "\n"
    "      --dispatch        keep the interpreter's own dispatch frames\n"
    "  -o, --output OUTPUT   write here, and leave FILE as it is\n"
    "\n"
    "Examples:\n"
    "  VMTAP_RECORD=app.rec VMTAP_NATIVE=1 ./server; vmtap finish app.rec*\n"
    "  vmtap finish --dispatch -o detailed.rec app.rec\n";

int cli_finish(int argc, char **argv)
{
    static const struct option options[] = {{"dispatch", no_argument, NULL, 'd'},
                                            {"output", required_argument, NULL, 'o'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    const char *output = NULL;
    bool keep_dispatch = false;
    for (int option; (option = getopt_long(argc, argv, ":o:h", options, NULL)) != -1;) {
        if (option == 'h') {
            fputs(help, stdout);
            return 0;
        }
        if (option == 'o')
            output = optarg;
        else if (option == 'd')
            keep_dispatch = true;
        else
            return cli_bad_option("finish", option, argv);
    }
    if (output && argc - optind > 1)
        return vmt_usage_error("finish", "-o takes the result of one file, not of %d",
                               argc - optind);
    int status = optind == argc ? vmt_finish_file(VMT_DEFAULT_PATH, output, keep_dispatch) : 0;
    for (int at = optind; at < argc; at++)
        status |= vmt_finish_file(argv[at], output, keep_dispatch);
    return status;
}
