#include "format/records.h"

static const char *const signatures[VMT_TYPE_LIMIT] = {
    [VMT_LABEL] = "uT",
    [VMT_PROCESS] = "uuuuuuunnn",
    [VMT_STATUS] = "uuuuuuuu",
    [VMT_CONTEXT] = "unuuuu",
    [VMT_CONTEXT_FREE] = "",
    [VMT_RUN] = "uu",
    [VMT_THREAD] = "u",
    [VMT_STACK] = "uL",
    [VMT_SAMPLE] = "uu",
    [VMT_EXECUTE_BEGIN] = "n",
    [VMT_EXECUTE_END] = "n",
    [VMT_GC_BEGIN] = "unu",
    [VMT_GC_END] = "unu",
    [VMT_PHASE_BEGIN] = "unuu",
    [VMT_PHASE_END] = "unuu",
    [VMT_COMPILE_BEGIN] = "n",
    [VMT_COMPILE_END] = "ni",
    [VMT_ALLOC] = "uunu",
    [VMT_FREE] = "u",
    [VMT_MOVE] = "uu",
    [VMT_TASK_SCHEDULE] = "un",
    [VMT_TASK_CANCEL] = "un",
    [VMT_TASK_BEGIN] = "un",
    [VMT_TASK_END] = "un",
    [VMT_MARK] = "nT",
    [VMT_COUNTER] = "niu",
    [VMT_CODE_LOAD] = "uun",
    [VMT_CODE_UNLOAD] = "uun",
    [VMT_PROBE_ENTRY] = "uuun",
    [VMT_PROBE_RETURN] = "uuu",
    [VMT_PROBE_UNWIND] = "uu",
    [VMT_PROBE_SWITCH] = "uuu",
    [VMT_PROBE_THREAD_FREE] = "u",
    [VMT_PROBE_FRAME] = "uuun",
    [VMT_NATIVE] = "uuuunB",
    [VMT_MODULE] = "uuuunB",
    [VMT_LINES] = "uuB",
    [VMT_SOURCE] = "nn",
    [VMT_NOTE] = "T",
    [VMT_TASK_JOIN] = "uu",
};

const char *vmt_signature(unsigned type)
{
    return type < VMT_TYPE_LIMIT ? signatures[type] : NULL;
}
