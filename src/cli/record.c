#include "record/record.h"

#include "cli/cli.h"
#include "format/options.h"
#include <string.h>

static const char help[] =
    "usage: vmtap record [OPTIONS] -- COMMAND...\n"
    "       vmtap record [OPTIONS] -p PID\n"
    "\n"
    "Samples every engine in COMMAND and its children, with no need for root. With -p it\n"
    "records a process that is already running, from the kernel, and needs root.\n"
    "\n"
    "  -o, --output FILE     where to write (" VMT_DEFAULT_PATH "); a child writes FILE.PID\n"
    "  -p, --pid PID         record this process until it exits, or Ctrl-C\n"
    "      --interval TIME   between samples: 10us, 0.5ms, 2kHz (1ms)\n"
    "      --trace[=coarse]  record every call and return, each with its time. `coarse` costs\n"
    "                        less: it reads no clock, and samples the time at --interval\n"
    "      --alloc[=BYTES]   record allocations: all, or one in every BYTES\n"
    "      --native[=HOW]    sample by signal, with native frames. `all` keeps the interpreter's\n"
    "                        dispatch frames, and `later` leaves the rest to vmtap finish\n"
    "      --lines           sample by signal, with source lines\n"
    "      --buffer SIZE     the bound on buffered records (64M)\n"
    "      --last TIME|SIZE  keep only the newest; write it at exit, on a crash or on request\n"
    "      --duration TIME   stop recording after this long\n"
    "      --perf-map        name generated code in /tmp/perf-PID.map too\n" VMT_ENGINE_HELP "\n"
    "Examples:\n"
    "  vmtap record -- vmtap-lua app.lua\n"
    "  vmtap record --interval 10us --alloc=512k -o app.rec -- ./run-server.sh\n"
    "  sudo vmtap record -p 1234 --duration 30s\n";

/* An option that returns RECORDING is one of vmt_options, by the same name. */
enum { RECORDING = 256, PERF_MAP, NATIVE };

static const struct option long_options[] = {
    {"output", required_argument, NULL, 'o'},
    {"pid", required_argument, NULL, 'p'},
    {"interval", required_argument, NULL, RECORDING},
    {"trace", optional_argument, NULL, RECORDING},
    {"alloc", optional_argument, NULL, RECORDING},
    {"native", optional_argument, NULL, NATIVE},
    {"lines", no_argument, NULL, RECORDING},
    {"buffer", required_argument, NULL, RECORDING},
    {"last", required_argument, NULL, RECORDING},
    {"duration", required_argument, NULL, RECORDING},
    {"perf-map", no_argument, NULL, PERF_MAP},
    {"help", no_argument, NULL, 'h'},
    VMT_ENGINE_OPTIONS{NULL, 0, NULL, 0},
};

struct request {
    struct vmt_record_job job;
    pid_t pid;
    bool help;
};

static int set_option(struct vmtap_options *options, const char *name, const char *text)
{
    if (vmt_options_set(options, name, text ? text : "true") == 0)
        return 0;
    const struct vmt_option *option = vmt_options;
    while (strcmp(option->name, name) != 0)
        option++;
    return vmt_usage_error("record", "--%s takes %s, not \"%s\"",
                           option == vmt_options ? "output" : name, option->takes, text);
}

static int set_native(struct request *request, const char *how)
{
    request->job.options.flags |= VMTAP_NATIVE;
    request->job.keep_dispatch = how && !strcmp(how, "all");
    request->job.finish_later = how && !strcmp(how, "later");
    if (how && !request->job.keep_dispatch && !request->job.finish_later)
        return vmt_usage_error("record", "--native takes all or later, not \"%s\"", how);
    return 0;
}

static int parse(int argc, char **argv, struct request *request)
{
    int status = 0;
    for (int index, found;
         !status && (found = getopt_long(argc, argv, "+:o:p:h", long_options, &index)) != -1;) {
        if (found == RECORDING)
            status = set_option(&request->job.options, long_options[index].name, optarg);
        else if (found == 'o')
            status = set_option(&request->job.options, "path", optarg);
        else if (found == PERF_MAP)
            request->job.options.flags |= VMTAP_PERF_MAP;
        else if (found == NATIVE)
            status = set_native(request, optarg);
        else if (vmt_launch_option(&request->job.launch, found))
            continue;
        else if (found == 'h')
            request->help = true;
        else if (found != 'p')
            status = cli_bad_option("record", found, argv);
        else if (!cli_parse_pid(optarg, &request->pid))
            status = vmt_usage_error("record", "\"%s\" is not a process id", optarg);
    }
    return status;
}

static const char *find_problem(const struct request *request, bool has_command,
                                struct vmtap_options *complete)
{
    const struct vmtap_options *options = &request->job.options;
    if (has_command == (request->pid != 0))
        return "give either a command or -p PID";
    if ((options->flags & (VMTAP_TRACE | VMTAP_COARSE)) == VMTAP_TRACE && options->interval_ns)
        return "--trace takes no samples, so it has no --interval; --trace=coarse has";
    if (request->pid && (request->job.launch.engines ||
                         (options->flags & (VMTAP_NATIVE | VMTAP_LINES | VMTAP_PERF_MAP))))
        return "--native, --lines, --perf-map and --lua need a command, not -p";
    if (!strcmp(options->path, "-"))
        return "a recording goes to a file, since each child process writes its own";
    return vmt_options_complete(complete, options);
}

int cli_record(int argc, char **argv)
{
    struct request request = {
        .job.options = {.size = sizeof request.job.options, .path = VMT_DEFAULT_PATH}};
    int status = parse(argc, argv, &request);
    if (status)
        return status;
    if (request.help) {
        fputs(help, stdout);
        return 0;
    }
    struct vmtap_options complete;
    const char *problem = find_problem(&request, optind < argc, &complete);
    if (problem)
        return vmt_usage_error("record", "%s", problem);
    return request.pid ? vmt_record_process(request.pid, &complete)
                       : vmt_record_command(argv + optind, &request.job);
}
