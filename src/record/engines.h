/* Starting a command with probed engines in place of stock ones: for record, run, script, check. */
#ifndef VMT_RECORD_ENGINES_H
#define VMT_RECORD_ENGINES_H

#include "record/launch.h"

/* For a subcommand's help, and for its table of long options, which needs no comma after it. */
#define VMT_ENGINE_HELP VMT_ENGINES(VMT_ENGINE_HELP_)
#define VMT_ENGINE_OPTIONS VMT_ENGINES(VMT_ENGINE_OPTION_)
#define VMT_ENGINE_HELP_(name, help) help
#define VMT_ENGINE_OPTION_(name, help) {#name, no_argument, NULL, VMT_OPTION_##name},
#define VMT_ENGINE_VALUE_(name, help) VMT_OPTION_##name,
enum { VMT_BEFORE_ENGINES = 1023, VMT_ENGINES(VMT_ENGINE_VALUE_) VMT_AFTER_ENGINES };

/* Takes a result of getopt_long(), if it is one of VMT_ENGINE_OPTIONS. */
bool vmt_launch_option(struct vmt_launch *launch, int option);

/*
 * Sets this process's environment for its children, and `launch->command`. If that command's engine
 * will have no probes, it says so; but the command may start others, so that is no failure.
 * Returns an exit status. Free the launch either way.
 */
int vmt_launch_prepare(struct vmt_launch *launch, char *const *command);

#endif
