#include "cli/cli.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static const struct command {
    const char *name;
    const char *summary;
    int (*run)(int argc, char **argv);
} commands[] = {
#define ROW(name, summary) {#name, summary, cli_##name},
    CLI_COMMANDS(ROW)
#undef ROW
};

enum { COMMANDS = sizeof commands / sizeof commands[0] };

static void usage(FILE *to)
{
    fputs("usage: vmtap COMMAND [OPTIONS]\n\n", to);
    for (size_t at = 0; at < COMMANDS; at++)
        fprintf(to, "  %-8s %s\n", commands[at].name, commands[at].summary);
    fputs("\nExamples:\n"
          "  vmtap record -- vmtap-lua app.lua    # writes vmtap.rec; needs no root\n"
          "  vmtap report vmtap.rec\n"
          "  vmtap top -p 1234\n\n"
          "`vmtap COMMAND --help` lists a command's options.\n",
          to);
}

static int run(int argc, char **argv)
{
    if (argc < 2) {
        usage(stderr);
        return VMT_USAGE;
    }
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
        usage(stdout);
        return 0;
    }
    if (!strcmp(argv[1], "--version")) {
        puts(PACKAGE_STRING);
        return 0;
    }
    for (size_t at = 0; at < COMMANDS; at++)
        if (!strcmp(argv[1], commands[at].name))
            return commands[at].run(argc - 1, argv + 1);
    return vmt_usage_error(NULL, "there is no command \"%s\"", argv[1]);
}

int main(int argc, char **argv)
{
    vmt_program = argv[0];
    int status = run(argc, argv);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == 0)
        return vmt_error("cannot write to standard output: %s", strerror(errno));
    return status;
}
