#include "native/job.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/message.h"
#include "native/finish.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef VMT_FINISH

struct job {
    const char *path;
    FILE *file;
    struct vmt_finish *finish;
    uint64_t mode, pid;
    bool on_this_host, whole;
    uint64_t records; /* that the first reading saw; a file may grow */
};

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
    struct vmt_reader *reader = vmt_must(vmt_reader_new(job->file));
    struct vmt_record record;
    enum vmt_read result;
    while ((result = vmt_reader_next(reader, &record)) == VMT_READ_RECORD) {
        if (record.type == VMT_PROCESS)
            take_process(job, reader, &record);
        vmt_finish_survey(job->finish, reader, &record);
        job->records++;
    }
    job->whole = result == VMT_READ_END;
    int status = 0;
    char magic[2] = "";
    if (pread(fileno(job->file), magic, 2, 0) == 2 && !memcmp(magic, "\x1f\x8b", 2))
        status = vmt_error("%s is gzipped; unpack it first", job->path);
    else if (!job->whole && result != VMT_READ_CUT)
        status = vmt_error("%s: %s", job->path, vmt_reader_message(reader));
    vmt_reader_free(reader);
    return status;
}

static int rewrite(struct job *job, int fd)
{
    if (fseek(job->file, 0, SEEK_SET) != 0)
        return -errno;
    struct vmt_reader *reader = vmt_must(vmt_reader_new(job->file));
    struct vmt_record record;
    int error = 0;
    for (uint64_t left = job->records; !error && left > 0; left--)
        error = vmt_reader_next(reader, &record) == VMT_READ_RECORD
                    ? vmt_finish_write(job->finish, reader, &record, fd)
                    : -EBADMSG;
    if (!error)
        error = vmt_finish_flush(job->finish, fd);
    vmt_reader_free(reader);
    return error;
}

static int replace(struct job *job, const char *output)
{
    char real[PATH_MAX];
    struct stat older;
    struct vmt_draft draft = {realpath(output, real) ? real : output, VMT_PRIVATE,
                              .is_input = true};
    if (stat(output, &older) == 0 && !S_ISREG(older.st_mode))
        return vmt_error("cannot write %s: it is not a regular file", output);
    if (vmt_draft_open(&draft) != 0)
        return VMT_FAILURE;
    int error = rewrite(job, fileno(draft.out));
    return vmt_draft_close(
        &draft, error ? vmt_error("cannot finish %s: %s", job->path, strerror(-error)) : 0);
}

static bool is_being_written(const struct job *job)
{
    return !job->whole && job->on_this_host && job->pid > 0 && job->pid <= INT_MAX &&
           (kill((pid_t)job->pid, 0) == 0 || errno == EPERM);
}

static int finish_surveyed(struct job *job, const char *output)
{
    if (!(job->mode & VMT_MODE_NATIVE)) {
        vmt_note(job->mode & VMT_MODE_WOVEN ? "%s is finished already"
                                            : "%s has no native stacks; record with --native",
                 job->path);
        return output ? VMT_FAILURE : 0;
    }
    if (!output && is_being_written(job))
        return vmt_error("process %d may still be writing %s; run `vmtap finish` when it has "
                         "ended, or now with -o",
                         (int)job->pid, job->path);
    return replace(job, output ? output : job->path);
}

static int finish(const char *path, const char *output, const struct vmt_opener *opener,
                  bool keep_dispatch)
{
    struct job job = {.path = path, .file = fopen(path, "rb")};
    if (!job.file)
        return vmt_error("cannot read %s: %s", path, strerror(errno));
    job.finish = vmt_finish_new(keep_dispatch, opener);
    int status = survey(&job);
    if (status == 0)
        status = finish_surveyed(&job, output);
    vmt_finish_free(job.finish);
    fclose(job.file);
    return status;
}

#else

static int finish(const char *path, const char *output, const struct vmt_opener *opener,
                  bool keep_dispatch)
{
    (void)output, (void)opener, (void)keep_dispatch;
    return vmt_error("cannot finish %s: this build lacks native frames, which need Linux and libdw",
                     path);
}

#endif

int vmt_finish_file(const char *path, const char *output, bool keep_dispatch)
{
    return finish(path, output, NULL, keep_dispatch);
}

int vmt_finish_foreign_file(const char *path, const struct vmt_opener *opener, bool keep_dispatch)
{
    return finish(path, NULL, opener, keep_dispatch);
}
