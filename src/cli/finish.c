#include "cli/cli.h"
#include "format/options.h"
#include "input/selection.h"
#include "native/job.h"

static const char help[] =
    "usage: vmtap finish [--children] [--dispatch] [-o OUTPUT] [FILE...]\n"
    "\n"
    "Unwinds and names the native frames of a recording, and removes its copies of the stack.\n"
    "Run it where the recorded program and its libraries are; the result is readable anywhere.\n"
    "`vmtap record --native` does this for you. FILE defaults to " VMT_DEFAULT_PATH ".\n"
    "\n"
    "      --children        also the files of each FILE's child processes, FILE.PID\n"
    "      --dispatch        keep the interpreter's own dispatch frames\n"
    "  -o, --output OUTPUT   write here, and leave FILE as it is\n"
    "\n"
    "Examples:\n"
    "  VMTAP_RECORD=app.rec VMTAP_NATIVE=1 ./server; vmtap finish --children app.rec\n"
    "  vmtap finish --dispatch -o detailed.rec app.rec\n";

int cli_finish(int argc, char **argv)
{
    static const struct option options[] = {{"children", no_argument, NULL, 'c'},
                                            {"dispatch", no_argument, NULL, 'd'},
                                            {"output", required_argument, NULL, 'o'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    const char *output = NULL;
    bool keep_dispatch = false, children = false;
    for (int option; (option = getopt_long(argc, argv, ":o:h", options, NULL)) != -1;) {
        if (option == 'h') {
            fputs(help, stdout);
            return 0;
        }
        if (option == 'o')
            output = optarg;
        else if (option == 'c')
            children = true;
        else if (option == 'd')
            keep_dispatch = true;
        else
            return cli_bad_option("finish", option, argv);
    }
    if (output && (argc - optind > 1 || children))
        return vmt_usage_error("finish", "-o takes the result of one file, not of several");
    struct vmt_selection chosen = vmt_select_files(argc - optind, argv + optind, children);
    int status = 0;
    for (size_t at = 0; at < chosen.files.count; at++)
        status |= vmt_finish_file(chosen.files.at[at], output, keep_dispatch);
    vmt_selection_clear(&chosen);
    return status;
}
