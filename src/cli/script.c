#include "cli/cli.h"
#include "cli/commands.h"
#include "format/units.h"
#include "record/engines.h"
#include "script/launch.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "usage: vmtap script\n"
    "       vmtap script NAME [OPTIONS] (-p PID | -- COMMAND...)\n"
    "       vmtap script (FILE | -e PROGRAM) [ARGUMENT...] [OPTIONS] (-p PID | -- COMMAND...)\n\n"
    "Runs a bundled tracer script, or a bpftrace program of your own, as root. In yours,\n"
    "vmtap_stack and vmtap_function can be keys of maps. With no name it lists the scripts.\n\n"
    "  -e PROGRAM            run this bpftrace program\n"
    "  -p, --pid PID         trace a running process, until it exits or Ctrl-C\n"
    "  -o, --output FILE     write the results there\n"
    "  -d, --duration TIME   stop tracing after this long, such as 10s\n"
    "      --print           write the plain bpftrace program, and run nothing\n"
    "      --probes-only     with --print: for an engine that does not link libvmtap\n"
    "      --tracer NAME     bpftrace, stap or dtrace (default: the first installed)\n"
    "      --value WHAT      stacks: time, in nanoseconds (default), or calls\n"
    "      --contexts        stacks, profile: begin each stack with its context\n"
    "      --threshold TIME  slow, offcpu: the least that is shown (default: 10ms)\n"
    "      --limit ROWS      of each table (default: 20; 0 for all)\n"
    "      --max-keys COUNT  the room in each of the tracer's maps\n" VMT_ENGINE_HELP "\n"
    "Examples:\n"
    "  sudo vmtap script calls -- vmtap-lua app.lua\n"
    "  sudo vmtap script profile -p 1234 -d 30s -o app.folded\n"
    "  sudo vmtap script -e 'usdt:$1:vmtap:object__alloc { @[vmtap_stack] = sum(arg3); }' -p "
    "1234\n";

enum { DEFAULT_ROWS = 20, DEFAULT_THRESHOLD_US = 10000 };
enum { TRACER = 256, VALUE, CONTEXTS, THRESHOLD, LIMIT, MAX_KEYS, PRINT, PROBES_ONLY };

static bool parse_count(const char *text, uint64_t least, uint64_t *count)
{
    char *end;
    *count = strtoull(text, &end, 10);
    return end != text && *end == '\0' && *count >= least && *count <= INT32_MAX;
}

/* Returns what the value should have been, or NULL. */
static const char *set_option(struct vmt_script_job *job, int option, const char *value)
{
    uint64_t number;
    switch (option) {
    case 'p':
        return cli_parse_pid(value, &job->trace.pid) ? NULL : "a process id";
    case 'd':
        return vmt_parse_duration(value, &job->duration_ns) && job->duration_ns
                   ? NULL
                   : "a duration such as 10s";
    case TRACER:
        job->tracer = vmt_tracer_named(value);
        return job->tracer ? NULL : "bpftrace, stap or dtrace";
    case VALUE:
        job->summary.folded = !strcmp(value, "calls") ? "calls" : "self_ns";
        return !strcmp(value, "calls") || !strcmp(value, "time") ? NULL : "time or calls";
    case THRESHOLD:
        if (!vmt_parse_duration(value, &number) || number < 1000 || number / 1000 > INT32_MAX)
            return "a duration from 1us to 30min";
        job->trace.threshold_us = number / 1000;
        return NULL;
    case LIMIT:
        if (!parse_count(value, 0, &number))
            return "a number of rows";
        job->summary.limit = (size_t)number;
        return NULL;
    case MAX_KEYS:
        return parse_count(value, 64, &job->trace.max_keys) ? NULL : "a count of 64 or more";
    case 'o':
        job->output = value;
        return NULL;
    case 'e':
        job->text = value;
        return NULL;
    default:
        job->summary.contexts = true;
        return NULL;
    }
}

/* A word is a file if it has a slash or a dot, which no bundled script's name has. */
static int choose_script(struct vmt_script_job *job)
{
    struct vmt_script_summary *summary = &job->summary;
    if (!job->name)
        return vmt_usage_error("script", "name a script or a file, or give -e PROGRAM");
    if (summary->folded && strcmp(job->name, "stacks") != 0)
        return vmt_usage_error("script", "--value is for stacks");
    if (job->text || strpbrk(job->name, "/.")) {
        if (job->tracer && job->tracer != &vmt_bpftrace)
            return vmt_usage_error("script", "a script of your own is for bpftrace");
        if (job->trace.threshold_us && *job->trace.arguments)
            return vmt_usage_error("script", "--threshold is $2, so give it or arguments");
        return 0;
    }
    const struct vmt_script *script = vmt_scripts;
    while (script->name && strcmp(script->name, job->name) != 0)
        script++;
    if (!script->name)
        return vmt_usage_error("script", "there is no script \"%s\"; a file of that name is ./%s",
                               job->name, job->name);
    if (summary->contexts && !script->folded)
        return vmt_usage_error("script", "--contexts is for stacks and profile");
    if (job->trace.threshold_us && !script->has_threshold)
        return vmt_usage_error("script", "--threshold is for slow and offcpu");
    summary->script = script;
    if (!summary->folded)
        summary->folded = script->folded;
    if (script->has_threshold && !job->trace.threshold_us)
        job->trace.threshold_us = DEFAULT_THRESHOLD_US;
    job->trace.arguments = NULL;
    return 0;
}

static int act(struct vmt_script_job *job, struct vmt_launch *launch, bool prints, bool probes_only)
{
    int status = choose_script(job);
    if (status)
        return status;
    if (prints && job->tracer && job->tracer != &vmt_bpftrace)
        return vmt_usage_error("script", "--print is for bpftrace");
    if (prints)
        return vmt_script_write_plain(job, probes_only);
    if (probes_only)
        return vmt_usage_error("script", "--probes-only is for --print");
    if (!job->trace.pid && !job->command)
        return vmt_usage_error("script", "there is nothing to trace: add -p PID or -- COMMAND");
    if (job->trace.pid && job->command)
        return vmt_usage_error("script", "give either -p PID or -- COMMAND");
    if (job->trace.pid && launch->engines)
        return vmt_usage_error("script", "a running process keeps its engine: see vmtap run");
    if (job->command && vmt_launch_prepare(launch, job->command) != 0)
        return VMT_FAILURE;
    job->command = launch->command;
    return vmt_script_launch(job);
}

int cli_script(int argc, char **argv)
{
    static const struct option options[] = {{"pid", required_argument, NULL, 'p'},
                                            {"output", required_argument, NULL, 'o'},
                                            {"duration", required_argument, NULL, 'd'},
                                            {"print", no_argument, NULL, PRINT},
                                            {"probes-only", no_argument, NULL, PROBES_ONLY},
                                            {"tracer", required_argument, NULL, TRACER},
                                            {"value", required_argument, NULL, VALUE},
                                            {"contexts", no_argument, NULL, CONTEXTS},
                                            {"threshold", required_argument, NULL, THRESHOLD},
                                            {"limit", required_argument, NULL, LIMIT},
                                            {"max-keys", required_argument, NULL, MAX_KEYS},
                                            {"help", no_argument, NULL, 'h'},
                                            VMT_ENGINE_OPTIONS{0}};
    struct vmt_script_job job = {.summary.limit = DEFAULT_ROWS};
    struct vmt_launch launch = {0};
    bool prints = false;
    bool probes_only = false;
    if (argc == 1)
        return vmt_script_list();
    char **arguments = vmt_allocate((size_t)argc, sizeof *arguments);
    int status = -1;
    for (size_t count = 0; status < 0;) {
        int option = getopt_long(argc, argv, "+:e:p:o:d:h", options, NULL);
        bool own = job.text || (job.name && strpbrk(job.name, "/."));
        const char *wanted;
        if (option == -1 &&
            ((job.name && !own) || optind == argc || !strcmp(argv[optind - 1], "--")))
            break;
        if (option == -1 && own)
            arguments[count++] = argv[optind++];
        else if (option == -1)
            job.name = argv[optind++];
        else if (option == 'h')
            status = fputs(help, stdout) < 0;
        else if (option == PRINT || option == PROBES_ONLY)
            *(option == PRINT ? &prints : &probes_only) = true;
        else if (vmt_launch_option(&launch, option))
            continue;
        else if (option == '?' || option == ':')
            status = cli_bad_option("script", option, argv);
        else if (option == 'e' && (job.name || job.text))
            status = vmt_usage_error("script", "give one script: a name, a file or -e PROGRAM");
        else if ((wanted = set_option(&job, option, optarg ? optarg : "")))
            status = vmt_usage_error("script", "\"%s\" is not %s", optarg, wanted);
    }
    job.command = optind < argc ? argv + optind : NULL;
    job.name = job.text ? "-e" : job.name;
    job.trace.arguments = arguments;
    if (status < 0)
        status = act(&job, &launch, prints, probes_only);
    vmt_launch_free(&launch);
    free(arguments);
    return status;
}
