#include "native/finish.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/record.h"
#include "format/options.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

#ifdef VMT_FINISH

struct job {
    const char *path;
    FILE *file;
    struct vmt_finish *finish;
    uint64_t mode, pid;
    bool on_this_host, whole;
    uint64_t records; /* that the first reading saw; a file may grow */
};

static void warn(const char *path, const char *problem)
{
    cli_note("cannot use %s: %s. Its frames have no names, and their stacks are cut", path,
             problem);
}

static void take_process(struct job *job, const struct vmt_reader *reader,
                         const struct vmt_record *record)
{
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    job->mode = record->as.process.mode;
    job->pid = record->as.process.pid;
    job->on_this_host = !strcmp(host, vmt_reader_label(reader, record->as.process.host.label).text);
}

static int survey(struct job *job)
{
    struct vmt_reader *reader = vmt_reader_new(job->file);
    struct vmt_record record;
    enum vmt_read result = VMT_READ_RECORD;
    int error = reader && job->finish ? 0 : -ENOMEM;
    while (!error && (result = vmt_reader_next(reader, &record)) == VMT_READ_RECORD) {
        if (record.type == VMT_PROCESS)
            take_process(job, reader, &record);
        error = vmt_finish_survey(job->finish, reader, &record);
        job->records++;
    }
    job->whole = result == VMT_READ_END;
    int status = 0;
    if (error || (!job->whole && result != VMT_READ_CUT))
        status =
            cli_error("%s: %s", job->path, error ? strerror(-error) : vmt_reader_message(reader));
    vmt_reader_free(reader);
    return status;
}

static int rewrite(struct job *job, int fd)
{
    if (fseek(job->file, 0, SEEK_SET) != 0)
        return -errno;
    struct vmt_reader *reader = vmt_reader_new(job->file);
    struct vmt_record record;
    int error = reader ? 0 : -ENOMEM;
    for (uint64_t left = job->records; !error && left > 0; left--)
        error = vmt_reader_next(reader, &record) == VMT_READ_RECORD
                    ? vmt_finish_write(job->finish, reader, &record, fd)
                    : -EBADMSG;
    if (!error)
        error = vmt_finish_flush(job->finish, fd);
    vmt_reader_free(reader);
    return error;
}

/* The output appears whole or not at all. */
static int replace(struct job *job, const char *output)
{
    char real[PATH_MAX], draft[PATH_MAX + sizeof ".XXXXXX"];
    struct stat older;
    const char *target = realpath(output, real) ? real : output;
    bool exists = stat(target, &older) == 0;
    if (exists && !S_ISREG(older.st_mode))
        return cli_error("cannot write %s: it is not a regular file", output);
    snprintf(draft, sizeof draft, "%s.XXXXXX", target);
    int fd = mkstemp(draft);
    if (fd < 0)
        return cli_error("cannot write %s: %s", output, strerror(errno));
    int error = rewrite(job, fd);
    if (!error && exists && geteuid() == 0 && fchown(fd, older.st_uid, older.st_gid) != 0)
        cli_note("%s now belongs to root: %s", output, strerror(errno));
    if ((close(fd) != 0 || (!error && rename(draft, target) != 0)) && !error)
        error = -errno;
    if (!error)
        return 0;
    unlink(draft);
    return cli_error("cannot finish %s: %s", job->path, strerror(-error));
}

static bool is_being_written(const struct job *job)
{
    return !job->whole && job->on_this_host && job->pid > 0 && job->pid <= INT_MAX &&
           (kill((pid_t)job->pid, 0) == 0 || errno == EPERM);
}

static int finish_surveyed(struct job *job, const char *output)
{
    if (!(job->mode & VMT_MODE_NATIVE)) {
        cli_note(job->mode & VMT_MODE_WOVEN ? "%s is finished already"
                                            : "%s has no native stacks; record with --native",
                 job->path);
        return output ? CLI_FAILURE : 0;
    }
    if (!output && is_being_written(job))
        return cli_error("process %d may still be writing %s; run `vmtap finish` when it has "
                         "ended, or now with -o",
                         (int)job->pid, job->path);
    return replace(job, output ? output : job->path);
}

static int finish(const char *path, const char *output, bool keep_dispatch)
{
    struct job job = {.path = path, .file = fopen(path, "rb")};
    if (!job.file)
        return cli_error("cannot read %s: %s", path, strerror(errno));
    job.finish = vmt_finish_new(keep_dispatch, warn);
    int status = survey(&job);
    if (status == 0)
        status = finish_surveyed(&job, output);
    vmt_finish_free(job.finish);
    fclose(job.file);
    return status;
}

#else

static int finish(const char *path, const char *output, bool keep_dispatch)
{
    (void)output, (void)keep_dispatch;
    return cli_error("cannot finish %s: this build lacks native frames, which need Linux and libdw",
                     path);
}

#endif

int cli_finish_file(const char *path, bool keep_dispatch)
{
    return finish(path, NULL, keep_dispatch);
}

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
        return cli_usage_error("finish", "-o takes the result of one file, not of %d",
                               argc - optind);
    int status = optind == argc ? finish(VMT_DEFAULT_PATH, output, keep_dispatch) : 0;
    for (int at = optind; at < argc; at++)
        status |= finish(argv[at], output, keep_dispatch);
    return status;
}
