/* The subcommands. Each is one file, and gets its own name as argv[0]. */
#ifndef VMT_CLI_COMMANDS_H
#define VMT_CLI_COMMANDS_H

#define CLI_COMMANDS(X)                                                                            \
    X(record, "record a command, or a running process")                                            \
    X(run, "start a program with a probed engine, to attach to later")                             \
    X(report, "print where time, pauses and memory went")                                          \
    X(view, "open recordings as an interactive page")                                              \
    X(export, "write recordings in another tool's format")                                         \
    X(diff, "rank what changed between two recordings")                                            \
    X(top, "watch the hottest functions of a running process")                                     \
    X(stack, "print what a process or a core file is running, even if it hangs")                   \
    X(dump, "copy the flight recorder of a running process")                                       \
    X(serve, "offer a running process's profiles at Go's pprof endpoints")                         \
    X(script, "run a bundled bpftrace, SystemTap or DTrace script")                                \
    X(list, "show the probes of a file or a process")                                              \
    X(finish, "unwind and name the native frames of a recording")                                  \
    X(check, "find the mistakes in an engine's calls and its walker")

#define CLI_DECLARE(name, summary) int cli_##name(int argc, char **argv);
CLI_COMMANDS(CLI_DECLARE)
#undef CLI_DECLARE

#endif
