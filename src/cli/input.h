/* The files and filters that `report`, `export`, `diff` and `view` read, and their options. */
#ifndef VMT_CLI_INPUT_H
#define VMT_CLI_INPUT_H

#include "profile/profile.h"

#include <getopt.h>

/* Zero it, pass it the options, open it, read `source` as often as needed, and close it. */
struct cli_input {
    struct vmt_source source;
    struct vmt_filter filter;
    const char *from, *to;
    enum vmt_value value; /* --value; also what the numbers of folded input are */
    bool value_given;
    bool needs_value; /* set it to refuse files that cannot have `value` */
    uint64_t unit;    /* the nanoseconds that a folded 1 stands for, or 0 */
    uint64_t origin, size;
    bool warned;
    VMT_ARRAY(struct cli_file) files;
};

enum {
    CLI_INPUT_CONTEXT = 0x1000,
    CLI_INPUT_THREAD,
    CLI_INPUT_FUNCTION,
    CLI_INPUT_FROM,
    CLI_INPUT_TO,
    CLI_INPUT_VALUE,
    CLI_INPUT_UNIT,
};

/* Rows for a table of getopt_long(), and their part of --help. */
/* clang-format off */
#define CLI_INPUT_OPTIONS                                                                          \
    {"context", required_argument, NULL, CLI_INPUT_CONTEXT},                                       \
    {"thread", required_argument, NULL, CLI_INPUT_THREAD},                                         \
    {"function", required_argument, NULL, CLI_INPUT_FUNCTION},                                     \
    {"from", required_argument, NULL, CLI_INPUT_FROM},                                             \
    {"to", required_argument, NULL, CLI_INPUT_TO},                                                 \
    {"value", required_argument, NULL, CLI_INPUT_VALUE},                                           \
    {"unit", required_argument, NULL, CLI_INPUT_UNIT}
/* clang-format on */
extern const char cli_input_help[];

/*
 * Takes each result of getopt_long() that the command does not know, where the option string
 * begins with ":" and argv[0] is the command. Returns 0, or an exit status after reporting.
 */
int cli_input_option(struct cli_input *input, int option, char *const *argv);

/* No paths means vmtap.rec, and `-` is standard input. Returns 0, or a status after reporting. */
int cli_input_open(struct cli_input *input, int count, char *const *paths);
void cli_input_close(struct cli_input *input);

/* The first file's name, with how many more there are. Free it. */
char *cli_input_title(const struct cli_input *input);

#endif
