#include "serve/serve.h"

#include "cli/cli.h"
#include "cli/pids.h"
#include "format/options.h"

#include <string.h>

#define DEFAULT_ADDRESS "127.0.0.1:6060"

static const char help[] =
    "Usage: vmtap serve -p PID [OPTIONS]\n"
    "\n"
    "Stays attached to a process, and serves its CPU time, wall time and allocations at Go's\n"
    "/debug/pprof/ endpoints, for go tool pprof, Parca and Grafana Alloy. The user is vmtap.\n"
    "\n"
    "  -p, --pid PID             the process; give it again for more\n"
    "      --children            also those below it, as they come and go\n"
    "      --listen ADDRESS      PORT or HOST:PORT (" DEFAULT_ADDRESS ")\n"
    "      --password-file FILE  holds the password; without it, one is made up and printed\n"
    "      --interval TIME       between samples, or a rate (10ms)\n"
    "      --alloc BYTES         record one allocation in every BYTES, or with 0 none (512k)\n"
    "\n"
    "Examples:\n"
    "  vmtap serve -p 1234 --children --password-file /etc/vmtap/password\n"
    "  go tool pprof \"http://vmtap:$PASSWORD@" DEFAULT_ADDRESS
    "/debug/pprof/profile?seconds=10\"\n";

static int set_option(struct vmtap_options *options, const char *name, const char *text)
{
    const struct vmt_option *option = vmt_options;
    while (strcmp(option->name, name) != 0)
        option++;
    if (vmt_options_set(options, name, text) == 0)
        return 0;
    return vmt_usage_error("serve", "--%s takes %s, not \"%s\"", name, option->takes, text);
}

static int parse_and_serve(int argc, char **argv, cli_pids *pids)
{
    static const struct option options[] = {
        {"pid", required_argument, NULL, 'p'},      {"children", no_argument, NULL, 'c'},
        {"listen", required_argument, NULL, 'l'},   {"password-file", required_argument, NULL, 'f'},
        {"interval", required_argument, NULL, 'r'}, {"alloc", required_argument, NULL, 'r'},
        {"help", no_argument, NULL, 'h'},           {0},
    };
    struct vmtap_options asked = {
        .size = sizeof asked, .interval_ns = 10000000, .alloc_bytes = 512 << 10};
    struct vmt_serve_options serve = {.attach = {.only_samples = true}, .address = DEFAULT_ADDRESS};
    int status = 0;
    for (int index, option;
         !status && (option = getopt_long(argc, argv, ":p:h", options, &index)) != -1;) {
        if (option == 'h')
            return fputs(help, stdout) < 0;
        if (option == 'p')
            status = cli_add_pids(pids, optarg)
                         ? 0
                         : vmt_usage_error("serve", "-p takes process ids, not \"%s\"", optarg);
        else if (option == 'c')
            serve.attach.children = true;
        else if (option == 'l')
            serve.address = optarg;
        else if (option == 'f')
            serve.password_file = optarg;
        else if (option == 'r')
            status = set_option(&asked, options[index].name, optarg);
        else
            status = cli_bad_option("serve", option, argv);
    }
    if (status)
        return status;
    if (optind < argc)
        return vmt_usage_error("serve", "\"%s\" is not an option; name the process with -p",
                               argv[optind]);
    const char *problem = pids->count ? vmt_options_complete(&serve.attach.recording, &asked)
                                      : "name a process with -p PID";
    if (!problem && asked.interval_ns < VMT_LEAST_ATTACH_INTERVAL)
        problem = "the timer needs an --interval of 10us or more";
    if (problem)
        return vmt_usage_error("serve", "%s", problem);
    serve.attach.pids = pids->at;
    serve.attach.count = pids->count;
    return vmt_serve(&serve);
}

int cli_serve(int argc, char **argv)
{
    cli_pids pids = {0};
    int status = parse_and_serve(argc, argv, &pids);
    free(pids.at);
    return status;
}
