#include "script/script.h"

#include "attach/privilege.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "format/units.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char help[] =
    "usage: vmtap script\n"
    "       vmtap script NAME [OPTIONS] (-p PID | -- COMMAND...)\n\n"
    "Runs a bundled tracer script, as root. With no name it lists the scripts.\n\n"
    "  -p, --pid PID         trace a running process, until it exits or Ctrl-C\n"
    "  -o, --output FILE     write the results there\n"
    "  -d, --duration TIME   stop tracing after this long, such as 10s\n"
    "      --tracer NAME     bpftrace, stap or dtrace (default: the first installed)\n"
    "      --value WHAT      stacks: time, in nanoseconds (default), or calls\n"
    "      --contexts        stacks, profile: begin each stack with its context\n"
    "      --threshold TIME  slow, offcpu: the least that is shown (default: 10ms)\n"
    "      --limit ROWS      of each table (default: 20; 0 for all)\n"
    "      --max-keys COUNT  the room in each of the tracer's maps\n\n"
    "Examples:\n"
    "  sudo vmtap script calls -- vmtap-lua app.lua\n"
    "  sudo vmtap script profile -p 1234 -d 30s -o app.folded\n"
    "  sudo vmtap script slow --threshold 50ms -p 1234\n";

/* In the order of preference. */
static const struct vmt_tracer *const tracers[] = {&vmt_bpftrace, &vmt_stap, &vmt_dtrace};

enum { TRACERS = sizeof tracers / sizeof tracers[0] };
enum { DEFAULT_KEYS = 1 << 17, DEFAULT_ROWS = 20, DEFAULT_THRESHOLD_US = 10000 };

char *vmt_script_path(const struct vmt_tracer *tracer, const char *name, const char *variant)
{
    /* In a build, then installed under any prefix. */
    static const char *const roots[] = {"scripts", "../share/" PACKAGE "/scripts"};
    char path[PATH_MAX];
    for (size_t at = 0; at < sizeof roots / sizeof roots[0]; at++) {
        snprintf(path, sizeof path, "%s/%s/%s%s%s", roots[at], tracer->folder, name, variant,
                 tracer->suffix);
        char *found = cli_beside_program(path);
        if (found)
            return found;
    }
    snprintf(path, sizeof path, VMT_SCRIPTS "/%s/%s%s%s", tracer->folder, name, variant,
             tracer->suffix);
    return realpath(path, NULL);
}

static char *path_of(const struct vmt_tracer *tracer, const struct vmt_script *script)
{
    return vmt_script_path(tracer, script->file ? script->file : script->name, "");
}

static char *find_in(const char *folders, const struct vmt_tracer *tracer)
{
    while (folders && *folders) {
        char path[PATH_MAX];
        size_t length = strcspn(folders, ":");
        snprintf(path, sizeof path, "%.*s/%s", (int)length, folders, tracer->name);
        if (length > 0 && access(path, X_OK) == 0 && (!tracer->is_real || tracer->is_real(path)))
            return vmt_copy_text(path, strlen(path));
        folders += length + (folders[length] == ':');
    }
    return NULL;
}

static char *find_tracer(const struct vmt_tracer *tracer)
{
    char *path = find_in(getenv("PATH"), tracer);
    return path ? path : find_in("/usr/sbin", tracer);
}

static int list_scripts(void)
{
    printf("%-9s %-21s %s\n", "SCRIPT", "TRACERS", "SHOWS");
    for (const struct vmt_script *script = vmt_scripts; script->name; script++) {
        int width = printf("%-9s", script->name);
        for (size_t at = 0; at < TRACERS; at++) {
            char *path = path_of(tracers[at], script);
            if (path)
                width += printf(" %s", tracers[at]->name);
            free(path);
        }
        printf("%*s%s\n", 32 - width, "", script->summary);
    }
    return 0;
}

static bool parse_count(const char *text, uint64_t least, uint64_t *count)
{
    char *end;
    *count = strtoull(text, &end, 10);
    return end != text && *end == '\0' && *count >= least && *count <= INT32_MAX;
}

enum { TRACER = 256, VALUE, CONTEXTS, THRESHOLD, LIMIT, MAX_KEYS };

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
        job->tracer = NULL;
        for (size_t at = 0; at < TRACERS; at++)
            if (!strcmp(value, tracers[at]->name))
                job->tracer = tracers[at];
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
    default:
        job->summary.contexts = true;
        return NULL;
    }
}

static int choose_script(struct vmt_script_job *job, const char *name)
{
    const struct vmt_script *script = vmt_scripts;
    struct vmt_script_summary *summary = &job->summary;
    while (name && script->name && strcmp(script->name, name) != 0)
        script++;
    summary->script = script;
    if (!name)
        return vmt_usage_error("script", "name a script first");
    if (!script->name)
        return vmt_usage_error("script", "there is no script \"%s\"", name);
    if (summary->folded && strcmp(name, "stacks") != 0)
        return vmt_usage_error("script", "--value is for stacks");
    if (summary->contexts && !script->folded)
        return vmt_usage_error("script", "--contexts is for stacks and profile");
    if (job->trace.threshold_us && !script->has_threshold)
        return vmt_usage_error("script", "--threshold is for slow and offcpu");
    if ((job->trace.pid != 0) == (job->command != NULL))
        return vmt_usage_error("script", "give either -p PID or -- COMMAND");
    if (!summary->folded)
        summary->folded = script->folded;
    if (!job->trace.threshold_us)
        job->trace.threshold_us = DEFAULT_THRESHOLD_US;
    if (!job->trace.max_keys)
        job->trace.max_keys = script->max_keys ? script->max_keys : DEFAULT_KEYS;
    job->trace.streams = script->streams;
    return 0;
}

static int choose_tracer(struct vmt_script_job *job, char **program, char **path)
{
    const struct vmt_script *script = job->summary.script;
    const struct vmt_tracer *asked = job->tracer;
    const struct vmt_tracer *missing = NULL;
    for (size_t at = 0; at < TRACERS; at++) {
        job->tracer = tracers[at];
        if ((asked && asked != job->tracer) || !(*path = path_of(job->tracer, script)))
            continue;
        job->trace.script = *path;
        job->trace.program = *program = find_tracer(job->tracer);
        if (*program)
            return 0;
        missing = missing ? missing : job->tracer;
        free(*path);
        *path = NULL;
    }
    if (missing)
        return vmt_error("%s is not installed (Debian: apt install %s); vmtap record needs no "
                         "tracer",
                         missing->name, missing->package);
    if (asked)
        return vmt_error("there is no %s script for %s; `vmtap script` lists what each tracer has",
                         script->name, asked->name);
    return vmt_error("the scripts are missing from " VMT_SCRIPTS "; install vmtap again");
}

static int check_rights(const struct vmt_script_job *job)
{
    pid_t pid = job->trace.pid;
    if (pid && kill(pid, 0) != 0 && errno == ESRCH)
        return vmt_error("there is no running process %d; check the id with ps", (int)pid);
    if (geteuid() != 0)
        return vmt_error("%s needs root: run this with sudo, or use vmtap record -- COMMAND, which "
                         "needs no privilege",
                         job->tracer->name);
    const char *missing = vmt_missing_capabilities(VMT_NEED_BPF | VMT_NEED_PERFMON);
    if (missing)
        return vmt_error("%s needs %s, which root lacks here; a container must be given it",
                         job->tracer->name, missing);
    return 0;
}

static int run(struct vmt_script_job *job, const char *output)
{
    bool to_file = output && strcmp(output, "-") != 0;
    job->out = to_file ? vmt_script_create_as_caller(output) : stdout;
    if (!job->out)
        return vmt_error("cannot write %s: %s", output, strerror(errno));
    int status = vmt_script_job_run(job);
    if (job->summary.lost)
        vmt_note("warning: %s updates found a map full, so figures are missing or [unknown]; "
                 "raise --max-keys above %s",
                 vmt_count((uint64_t)job->summary.lost).text, vmt_count(job->trace.max_keys).text);
    vmt_script_summary_free(&job->summary);
    bool broken = to_file && ferror(job->out);
    if (to_file && (fclose(job->out) != 0 || broken))
        return vmt_error("cannot write all of %s; is its disk full?", output);
    return status;
}

int cli_script(int argc, char **argv)
{
    static const struct option options[] = {{"pid", required_argument, NULL, 'p'},
                                            {"output", required_argument, NULL, 'o'},
                                            {"duration", required_argument, NULL, 'd'},
                                            {"tracer", required_argument, NULL, TRACER},
                                            {"value", required_argument, NULL, VALUE},
                                            {"contexts", no_argument, NULL, CONTEXTS},
                                            {"threshold", required_argument, NULL, THRESHOLD},
                                            {"limit", required_argument, NULL, LIMIT},
                                            {"max-keys", required_argument, NULL, MAX_KEYS},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    struct vmt_script_job job = {.summary.limit = DEFAULT_ROWS};
    const char *name = NULL;
    const char *output = NULL;
    if (argc == 1)
        return list_scripts();
    for (;;) {
        int option = getopt_long(argc, argv, "+:p:o:d:h", options, NULL);
        const char *wanted;
        if (option == -1 && (name || optind == argc || !strcmp(argv[optind - 1], "--")))
            break;
        if (option == -1)
            name = argv[optind++];
        else if (option == 'h')
            return fputs(help, stdout) < 0;
        else if (option == 'o')
            output = optarg;
        else if (option == '?' || option == ':')
            return cli_bad_option("script", option, argv);
        else if ((wanted = set_option(&job, option, optarg)))
            return vmt_usage_error("script", "\"%s\" is not %s", optarg, wanted);
    }
    job.command = optind < argc ? argv + optind : NULL;

    char *program = NULL;
    char *path = NULL;
    int status = choose_script(&job, name);
    if (!status)
        status = choose_tracer(&job, &program, &path);
    if (!status)
        status = check_rights(&job);
    if (!status)
        status = run(&job, output);
    free(program);
    free(path);
    return status;
}
