#include "check/verdict.h"

#include "base/message.h"

#include <string.h>

enum { MOST_FAULTS_SHOWN = 10 };

void vmt_verdict_fault(struct vmt_verdict *verdict, const char *text)
{
    if (++verdict->faults > MOST_FAULTS_SHOWN)
        return;
    for (text += *text == ' '; *text;) {
        size_t length = strcspn(text, "\n");
        vmt_note("%.*s", (int)length, text);
        text += length + (text[length] != '\0');
    }
}
