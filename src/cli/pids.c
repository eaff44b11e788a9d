#include "cli/pids.h"

#include "cli/cli.h"

#include <string.h>

bool cli_add_pids(cli_pids *pids, const char *text)
{
    static const char separators[] = ", \n";
    char *copy = vmt_copy_text(text, strlen(text)), *rest;
    const char *word = strtok_r(copy, separators, &rest);
    bool sound = word != NULL;
    for (; word && sound; word = strtok_r(NULL, separators, &rest))
        sound = cli_parse_pid(word, VMT_APPEND(*pids));
    free(copy);
    return sound;
}
