#include "runtime/context/no_calls.h"

#include "runtime/os/journal.h"
#include "runtime/record/shared.h"

#include <stdio.h>

bool vmt_lacks_calls(const struct vmtap_engine *engine, const char *name,
                     const struct vmt_record_settings *settings)
{
    static uint64_t told_since;
    char text[300];
    if (!(engine->flags & VMTAP_NO_CALL_SITES) ||
        !(settings->mode & (VMT_MODES_WITH_CALLS | VMT_MODE_SIGNAL)))
        return false;
    if (told_since == settings->since)
        return true;
    told_since = settings->since;
    snprintf(text, sizeof text,
             "%.64s is not recorded: it has no probe for each call, which %s; record without "
             "%s, to sample it",
             name, settings->mode & VMT_MODE_SIGNAL ? "--native and --lines need" : "--trace needs",
             settings->mode & VMT_MODE_SIGNAL ? "them" : "that");
    vmt_shared_emit(settings,
                    &(struct vmt_record){.type = VMT_NOTE, .text = text, .count = strlen(text)});
    vmt_journal_failed("%s", text);
    return true;
}
