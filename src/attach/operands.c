#include "attach/operands.h"

#include <regex.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define NUMBER "-?[0-9]+"
#define X86_REGISTER "%([re]?[abcd]x|[abcd]l|[re]?(si|di|bp|sp)l?|r([89]|1[0-5])[dwb]?)"
#define X86 "\\$" NUMBER "|" X86_REGISTER "|(" NUMBER ")?\\(" X86_REGISTER "\\)"
#define ARM_REGISTER "([xw][0-9]+|sp)"
#define ARM NUMBER "|" ARM_REGISTER "|\\[" ARM_REGISTER "(, *" NUMBER ")?\\]"

/* A space inside brackets does not end an operand. */
static size_t operand_length(const char *operand)
{
    size_t length = 0;
    for (bool inside = false; operand[length] && (inside || operand[length] != ' '); length++)
        inside = operand[length] == '[' || (inside && operand[length] != ']');
    return length;
}

const char *vmt_unreadable_operand(const char *operands, size_t *length)
{
    regex_t readable;
    if (regcomp(&readable, "^-?[1248]@(" X86 "|" ARM ")$", REG_EXTENDED | REG_NOSUB) != 0)
        return NULL;
    for (; *(operands += strspn(operands, " ")); operands += *length) {
        char operand[64];
        *length = operand_length(operands);
        snprintf(operand, sizeof operand, "%.*s", (int)*length, operands);
        if (*length >= sizeof operand || regexec(&readable, operand, 0, NULL, 0) != 0)
            break;
    }
    regfree(&readable);
    return *operands ? operands : NULL;
}
