#include "record/record.h"

#include "cli/cli.h"
#include "cli/pids.h"
#include "format/options.h"
#include <string.h>

static const char help[] =
    "usage: vmtap record [OPTIONS] -- COMMAND...\n"
    "       vmtap record [OPTIONS] -p PID [-p PID]...\n"
    "\n"
    "Samples every engine in COMMAND and its children, with no need for root. With -p it\n"
    "records processes that are already running, and needs only the right to debug them.\n"
    "\n"
    "  -o, --output FILE     where to write (" VMT_DEFAULT_PATH "); a child writes FILE.PID\n"
    "  -p, --pid PID         record this process until it exits, or Ctrl-C\n"
    "      --children        with -p: also the processes below it, and later ones\n"
    "      --kernel          with -p: record by BPF, which needs root\n"
    "      --allow-thread    with -p: it may start a timer thread, though it has a seccomp filter\n"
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
    "      --rotate TIME     finish a file this often, as FILE.TIME, and begin the next\n"
    "      --keep COUNT|SIZE remove the oldest of those beyond this many, or this much\n"
    "      --perf-map        name generated code in /tmp/perf-PID.map too\n" VMT_ENGINE_HELP "\n"
    "Examples:\n"
    "  vmtap record -- vmtap-lua app.lua\n"
    "  vmtap record --interval 10us --alloc=512k -o app.rec -- ./run-server.sh\n"
    "  vmtap record -p 1234 --children --duration 30s\n";

/* An option that returns RECORDING is one of vmt_options, by the same name. */
enum { RECORDING = 256, PERF_MAP, NATIVE, CHILDREN, KERNEL, ALLOW_THREAD };

static const struct option long_options[] = {
    {"output", required_argument, NULL, 'o'},
    {"pid", required_argument, NULL, 'p'},
    {"children", no_argument, NULL, CHILDREN},
    {"kernel", no_argument, NULL, KERNEL},
    {"allow-thread", no_argument, NULL, ALLOW_THREAD},
    {"interval", required_argument, NULL, RECORDING},
    {"trace", optional_argument, NULL, RECORDING},
    {"alloc", optional_argument, NULL, RECORDING},
    {"native", optional_argument, NULL, NATIVE},
    {"lines", no_argument, NULL, RECORDING},
    {"buffer", required_argument, NULL, RECORDING},
    {"last", required_argument, NULL, RECORDING},
    {"duration", required_argument, NULL, RECORDING},
    {"rotate", required_argument, NULL, RECORDING},
    {"keep", required_argument, NULL, RECORDING},
    {"perf-map", no_argument, NULL, PERF_MAP},
    {"help", no_argument, NULL, 'h'},
    VMT_ENGINE_OPTIONS{NULL, 0, NULL, 0},
};

struct request {
    struct vmt_record_job job;
    struct vmt_attach_options attach;
    cli_pids pids;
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
        else if (found == CHILDREN)
            request->attach.children = true;
        else if (found == KERNEL)
            request->attach.kernel = true;
        else if (found == ALLOW_THREAD)
            request->attach.allow_thread = true;
        else if (found == NATIVE)
            status = set_native(request, optarg);
        else if (vmt_launch_option(&request->job.launch, found))
            continue;
        else if (found == 'h')
            request->help = true;
        else if (found != 'p')
            status = cli_bad_option("record", found, argv);
        else if (!cli_add_pids(&request->pids, optarg))
            status = vmt_usage_error("record", "\"%s\" is not a process id", optarg);
    }
    return status;
}

static const char *find_attach_problem(const struct request *request)
{
    const struct vmtap_options *options = &request->job.options;
    const struct vmt_attach_options *attach = &request->attach;
    if (!request->pids.count)
        return attach->children || attach->kernel || attach->allow_thread
                   ? "--children, --kernel and --allow-thread need -p, not a command"
                   : NULL;
    if (request->job.launch.engines || (options->flags & VMTAP_PERF_MAP))
        return "--perf-map, and options such as --lua, need a command, not -p";
    if (attach->kernel && (options->flags & (VMTAP_NATIVE | VMTAP_LINES | VMTAP_COARSE)))
        return "--kernel has no --native, --lines or --trace=coarse";
    if (options->interval_ns && options->interval_ns < VMT_LEAST_ATTACH_INTERVAL)
        return "with -p, the timer needs an --interval of 10us or more";
    return NULL;
}

static const char *find_problem(struct request *request, bool has_command)
{
    const struct vmtap_options *options = &request->job.options;
    if (has_command == (request->pids.count != 0))
        return "give either a command or -p PID";
    if ((options->flags & (VMTAP_TRACE | VMTAP_COARSE)) == VMTAP_TRACE && options->interval_ns)
        return "--trace takes no samples, so it has no --interval; --trace=coarse has";
    if (!strcmp(options->path, "-"))
        return "a recording goes to a file, since each child process writes its own";
    const char *problem = find_attach_problem(request);
    return problem ? problem : vmt_options_complete(&request->attach.recording, options);
}

static int obey(struct request *request, char **command)
{
    if (request->help)
        return fputs(help, stdout) < 0;
    const char *problem = find_problem(request, *command != NULL);
    if (problem)
        return vmt_usage_error("record", "%s", problem);
    request->attach.pids = request->pids.at;
    request->attach.count = request->pids.count;
    return *command ? vmt_record_command(command, &request->job)
                    : vmt_record_processes(&request->attach, &request->job);
}

int cli_record(int argc, char **argv)
{
    struct request request = {
        .job.options = {.size = sizeof request.job.options, .path = VMT_DEFAULT_PATH}};
    int status = parse(argc, argv, &request);
    status = status ? status : obey(&request, argv + optind);
    free(request.pids.at);
    return status;
}
