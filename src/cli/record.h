/* The parts of `vmtap record`, which `vmtap check` shares. */
#ifndef VMT_CLI_RECORD_H
#define VMT_CLI_RECORD_H

#include <stdbool.h>
#include <sys/types.h>
#include <vmtap/control.h>

/*
 * Runs `command` with the environment that asks for `options`, and waits for it. `files` gets the
 * recordings that it and its children wrote: a NULL-terminated array for cli_free_files().
 * Returns the command's exit status; if it could not run, that is reported and `*files` is NULL.
 */
int cli_record_command(char *const *command, const struct vmtap_options *options, char ***files);
void cli_free_files(char **files);

/* Frees the name `path`, and checks that it can be written. Returns an exit status. */
int cli_record_make_way(const char *path);

/* Prints the closing line: the file, the samples, the rate achieved, and anything dropped. */
void cli_record_summary(char *const *files);

/* Records a running process until it exits, the duration ends or Ctrl-C. Returns an exit status. */
int cli_record_attach(pid_t pid, const struct vmtap_options *options);

/* What `vmtap finish` does, in place. Returns an exit status. */
int cli_finish_file(const char *path, bool keep_dispatch);

/* Sets this process's environment so that children load the probed Lua. Returns an exit status. */
int cli_use_probed_lua(void);

#endif
