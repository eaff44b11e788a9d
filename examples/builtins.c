/* The functions that programs get for free, among them marks, a counter and the recorder's
 * controls. */
#include "tiny.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define BUILTIN(name)                                                                              \
    static value name(struct vm *vm __attribute__((unused)),                                       \
                      const struct instruction *call __attribute__((unused)),                      \
                      value *arguments __attribute__((unused)))

BUILTIN(print)
{
    printf("%" PRId64 "\n", expect_integer(vm, arguments[0]));
    fflush(stdout);
    return arguments[0];
}

BUILTIN(read_integer)
{
    char line[32];
    return from_integer(fgets(line, sizeof line, stdin) ? strtoll(line, NULL, 10) : 0);
}

BUILTIN(throw_argument)
{
    throw_value(vm, arguments[0], "uncaught exception");
}

BUILTIN(pair)
{
    struct object *object = new_object(vm, PAIR); /* may move the arguments: read them after it */
    object->first = arguments[0];
    object->rest = arguments[1];
    return from_object(object);
}

BUILTIN(first)
{
    return expect_object(vm, arguments[0], PAIR)->first;
}

BUILTIN(rest)
{
    return expect_object(vm, arguments[0], PAIR)->rest;
}

BUILTIN(collect_now)
{
    collect(vm, "requested");
    return 0;
}

BUILTIN(generator)
{
    struct object *object = new_object(vm, GENERATOR);
    object->thread = new_thread();
    fill_frame(object->thread->frames, call->function, arguments);
    return from_object(object);
}

BUILTIN(finished)
{
    return from_integer(expect_object(vm, arguments[0], GENERATOR)->thread->state == FINISHED);
}

BUILTIN(later)
{
    return from_integer((int64_t)schedule_task(vm, call->function, arguments));
}

BUILTIN(cancel)
{
    return from_integer(cancel_task(vm, (uint64_t)expect_integer(vm, arguments[0])));
}

BUILTIN(mark)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, expect_integer(vm, arguments[0]));
    vmtap_mark(HERE(vm), call->text, text);
    return 0;
}

BUILTIN(take_turns)
{
    int64_t turns = vmtap_counter_value(vm->turns);
    vmtap_counter_reset(vm->turns, 0);
    return from_integer(turns);
}

BUILTIN(profile_sample)
{
    struct vmtap_options options = {.size = sizeof options, .path = call->text};
    options.interval_ns = (uint64_t)expect_integer(vm, arguments[0]) * 1000;
    return from_integer(vmtap_start(&options));
}

BUILTIN(profile_trace)
{
    struct vmtap_options options = {.size = sizeof options, .path = call->text};
    options.flags = VMTAP_TRACE;
    return from_integer(vmtap_start(&options));
}

BUILTIN(profile_stop)
{
    return from_integer(vmtap_stop());
}

BUILTIN(profile_pause)
{
    return from_integer(vmtap_pause());
}

BUILTIN(profile_resume)
{
    return from_integer(vmtap_resume());
}

BUILTIN(profile_dump)
{
    return from_integer(vmtap_dump(NULL));
}

BUILTIN(profile_forbid)
{
    vmtap_context_forbid(&vm->context);
    return 0;
}

static const struct builtin builtins[] = {
    {"print", PLAIN, 1, true, print},
    {"read", PLAIN, 0, true, read_integer},
    {"throw", PLAIN, 1, true, throw_argument},
    {"pair", PLAIN, 2, false, pair},
    {"first", PLAIN, 1, false, first},
    {"rest", PLAIN, 1, false, rest},
    {"collect", PLAIN, 0, false, collect_now},
    {"generator", TAKES_FUNCTION, 0, false, generator},
    {"finished", PLAIN, 1, false, finished},
    {"later", TAKES_FUNCTION, 0, true, later},
    {"cancel", PLAIN, 1, true, cancel},
    {"mark", TAKES_TEXT, 1, true, mark},
    {"take-turns", PLAIN, 0, true, take_turns},
    {"profile-sample", TAKES_TEXT, 1, true, profile_sample},
    {"profile-trace", TAKES_TEXT, 0, true, profile_trace},
    {"profile-stop", PLAIN, 0, true, profile_stop},
    {"profile-pause", PLAIN, 0, true, profile_pause},
    {"profile-resume", PLAIN, 0, true, profile_resume},
    {"profile-dump", PLAIN, 0, true, profile_dump},
    {"profile-forbid", PLAIN, 0, true, profile_forbid},
};

const struct builtin *find_builtin(const char *name)
{
    for (size_t i = 0; i < sizeof builtins / sizeof *builtins; i++)
        if (!strcmp(builtins[i].name, name))
            return &builtins[i];
    return NULL;
}
