/* Runs a command under the recorder, and finds the files that it and its children wrote. */
#include "cli/cli.h"
#include "cli/record.h"
#include "format/options.h"
#include "format/records.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t child;

void cli_free_files(char **files)
{
    for (char **file = files; file && *file; file++)
        free(*file);
    free(files);
}

static bool is_recording(const char *path)
{
    char magic[VMT_MAGIC_SIZE];
    struct stat status;
    FILE *file = lstat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "rb") : NULL;
    if (!file)
        return false;
    size_t got = fread(magic, 1, sizeof magic, file);
    fclose(file);
    return memcmp(magic, VMT_MAGIC, got) == 0;
}

/* The recordings named PATH, PATH.PID or PATH.PID.N, with PATH first. NULL: no memory. */
static char **find_files(const char *path)
{
    char name[PATH_MAX];
    const char *base = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    size_t length = strlen(base);
    struct dirent **entries = NULL;
    snprintf(name, sizeof name, "%.*s.", (int)(base - path), path);
    int count = scandir(name, &entries, NULL, alphasort);
    char **files = calloc(count > 0 ? (size_t)count + 1 : 1, sizeof *files);
    size_t found = 0;
    for (int index = 0; index < count; index++) {
        const char *entry = entries[index]->d_name;
        const char *suffix = strncmp(entry, base, length) == 0 ? entry + length : "no";
        snprintf(name, sizeof name, "%s%s", path, suffix);
        if (files &&
            (!*suffix || (*suffix == '.' && suffix[1] && !suffix[strspn(suffix, ".0123456789")])) &&
            is_recording(name) && (files[found] = strdup(name)))
            found++;
        free(entries[index]);
    }
    free(entries);
    return files;
}

/*
 * The first engine takes the name, so it must be free. The last run's files become FILE.old and
 * FILE.old.PID, so that none is lost at once and none is taken for this run's.
 */
int cli_record_make_way(const char *path)
{
    char old[PATH_MAX];
    struct stat status;
    if (snprintf(old, sizeof old, "%s.old", path) >= PATH_MAX - 32)
        return cli_error("cannot write %s: %s", path, strerror(ENAMETOOLONG));
    if (lstat(path, &status) == 0 && !is_recording(path))
        return cli_error("%s exists and is not a recording; remove it, or name another with -o",
                         path);
    char **files = find_files(path);
    char **older = files && files[0] ? find_files(old) : NULL;
    for (char **file = older; file && *file; file++)
        unlink(*file);
    int error = 0;
    for (char **file = files; file && *file && !error; file++) {
        snprintf(old, sizeof old, "%s.old%s", path, *file + strlen(path));
        error = lstat(old, &status) == 0 ? EEXIST : rename(*file, old) != 0 ? errno : 0;
        if (error)
            cli_error("cannot move %s to %s: %s", *file, old, strerror(error));
    }
    cli_free_files(files);
    cli_free_files(older);
    if (error)
        return CLI_FAILURE;
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return cli_error("cannot write %s: %s", path, strerror(errno));
    close(fd);
    return unlink(path);
}

static bool set_environment(const struct vmtap_options *asked)
{
    char folder[PATH_MAX] = "";
    char path[2 * PATH_MAX];
    struct vmtap_options options = *asked;
    if (*asked->path != '/' && !getcwd(folder, sizeof folder))
        return false;
    snprintf(path, sizeof path, "%s%s%s", folder, *folder ? "/" : "", asked->path);
    options.path = path;
    for (const struct vmt_option *option = vmt_options; option->name; option++) {
        char buffer[32];
        const char *text = vmt_options_get(&options, option, buffer);
        if (text ? setenv(option->variable, text, 1) : unsetenv(option->variable))
            return false;
    }
    return true;
}

/* The terminal sends its signals to the command too; only those from a process are passed on. */
static void pass_on(int number, siginfo_t *details, void *context)
{
    (void)context;
    if (child > 0 && (details->si_code == SI_USER || details->si_code == SI_QUEUE))
        kill(child, number);
}

static pid_t start(char *const *command, int report[2])
{
    static const int signals[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP};
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t pid = child = fork();
    int error = errno;
    for (size_t index = 0; pid > 0 && index < sizeof signals / sizeof signals[0]; index++)
        sigaction(signals[index],
                  &(struct sigaction){.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART},
                  NULL);
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (pid == 0) {
        close(report[0]);
        fcntl(report[1], F_SETFD, FD_CLOEXEC);
        execvp(command[0], command);
        error = errno;
        _exit(write(report[1], &error, sizeof error) < 0 ? 126 : 127);
    }
    errno = error;
    return pid;
}

/* Returns the command's exit status, or with `*ran` false the one that a shell would give. */
static int run(char *const *command, bool *ran)
{
    int report[2];
    int error = 0;
    int status = 0;
    fflush(NULL);
    pid_t pid = pipe(report) == 0 ? start(command, report) : -1;
    if (pid < 0)
        return cli_error("cannot start %s: %s", command[0], strerror(errno));
    close(report[1]);
    *ran = read(report[0], &error, sizeof error) <= 0;
    close(report[0]);
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    child = 0;
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    if (*ran)
        return cli_exit_status(status);
    cli_error("cannot run %s: %s", command[0], strerror(error));
    return error == ENOENT ? 127 : 126;
}

int cli_record_command(char *const *command, const struct vmtap_options *options, char ***files)
{
    bool ran = false;
    *files = NULL;
    if (cli_record_make_way(options->path) != 0)
        return CLI_FAILURE;
    if (!set_environment(options))
        return cli_error("cannot set the environment: %s", strerror(errno));
    int status = run(command, &ran);
    if (ran && !(*files = find_files(options->path)))
        return cli_error("cannot list the recordings: %s", strerror(ENOMEM));
    return status;
}
