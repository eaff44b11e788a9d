#include "cli/cli.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

const char *cli_program = "vmtap";

__attribute__((format(printf, 1, 0))) static void say(const char *format, va_list arguments)
{
    char line[8192];
    vsnprintf(line, sizeof line, format, arguments);
    fflush(stdout);
    fputs("vmtap: ", stderr);
    for (const unsigned char *at = (const unsigned char *)line; *at; at++) {
        bool c1_control = at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0;
        if (c1_control)
            fprintf(stderr, "\\u%04x", *++at);
        else if (*at < ' ' || *at == 0x7f)
            fprintf(stderr, "\\x%02x", *at);
        else
            fputc(*at, stderr);
    }
}

void cli_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
}

int cli_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    return CLI_FAILURE;
}

int cli_usage_error(const char *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    fprintf(stderr, "; see vmtap %s%s--help\n", command ? command : "", command ? " " : "");
    return CLI_USAGE;
}

int cli_bad_option(const char *command, int result, char *const *argv)
{
    const char *word = argv[optind - 1];
    if (result == ':')
        return cli_usage_error(command, "%s needs a value", word);
    if (optopt > ' ' && optopt < 0x7f && strncmp(word, "--", 2) != 0)
        return cli_usage_error(command, "there is no option -%c", optopt);
    return cli_usage_error(command, "cannot understand the option %s", word);
}

bool cli_parse_pid(const char *text, pid_t *pid)
{
    char *end;
    errno = 0;
    long value = strtol(text, &end, 10);
    *pid = (pid_t)value;
    return errno == 0 && end != text && *end == '\0' && value > 0 && value <= INT_MAX;
}

int cli_exit_status(int wait_status)
{
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

static char *find_program(void)
{
#ifdef VMT_LINUX
    char *self = realpath("/proc/self/exe", NULL);
    if (self)
        return self;
#endif
    if (strchr(cli_program, '/'))
        return realpath(cli_program, NULL);
    for (const char *folder = getenv("PATH"); folder && *folder;) {
        char path[PATH_MAX];
        size_t length = strcspn(folder, ":");
        snprintf(path, sizeof path, "%.*s/%s", (int)length, folder, cli_program);
        if (length > 0 && access(path, X_OK) == 0)
            return realpath(path, NULL);
        folder += length + (folder[length] == ':');
    }
    return NULL;
}

char *cli_beside_program(const char *relative)
{
    char path[PATH_MAX];
    char *program = find_program();
    if (!program)
        return NULL;
    snprintf(path, sizeof path, "%.*s/%s", (int)(strrchr(program, '/') - program), program,
             relative);
    free(program);
    return realpath(path, NULL);
}
