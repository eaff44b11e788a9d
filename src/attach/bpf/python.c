/*
 * Turns CPython's probes into vmtap's. Each OS thread is a context with one thread, and a frame's
 * id is its depth. Frames from before the session cannot be learnt, so they stay [unknown].
 */
#include "attach/bpf/state.h"

/* Room to return from the frames that were live when the session began. */
#define FIRST_DEPTH (UINT64_C(1) << 62)

/* The probes of a call give the file, the function's name and the present line. */
static uint64_t key_of(const struct vmt_received *received)
{
    uint64_t key = received->event->argument[2];
    for (int number = 0; number < 2; number++)
        key = key * 0x100000001b3U +
              vmt_label_hash(VMT_KIND_TEXT, received->text[number], strlen(received->text[number]));
    return key;
}

static uint64_t name_function(struct vmt_session *session, const struct vmt_received *received)
{
    uint64_t key = key_of(received);
    if (!vmt_labels_find(&session->labels, key)) {
        const char *made = vmtap_label_make_(VMTAP_LABEL_FIRST_ID_, received->text[1],
                                             received->text[0], (int)received->event->argument[2]);
        vmt_labels_define(&session->labels, key,
                          vmt_labels_copy(&session->labels, VMT_KIND_FUNCTION, made));
        vmtap_label_destroy_(made);
    }
    return key; /* NOLINT(clang-analyzer-unix.Malloc): a label with that id is freed */
}

/*
 * A generator is entered again at the line of its yield, which must not make it another function.
 * Names such as <lambda> are left out, since several may share a line.
 */
static void name_resumption(struct vmt_session *session, const struct vmt_shown *shown,
                            const struct vmt_received *received)
{
    const char *top = shown->labels[shown->depth - 1];
    uint64_t key = key_of(received);
    if (vmt_label_head(top)->kind == VMT_KIND_FUNCTION && received->text[1][0] != '<' &&
        !vmt_labels_find(&session->labels, key))
        vmt_labels_define(&session->labels, key, top);
}

void vmt_python_event(struct vmt_session *session, const struct vmt_received *received)
{
    static const char *const reasons[] = {"generation 0", "generation 1", "generation 2"};
    const struct vmt_event *python = received->event;
    struct vmt_attached_context *context = vmt_session_context(session, python->os_thread);
    if (!context)
        return;
    struct vmt_event event = {.os_thread = python->os_thread,
                              .time = python->time,
                              .argument = {context->id, context->id}};
    struct vmt_received translated = {&event, NULL, {"", ""}};
    if (!context->python_depth)
        context->python_depth = FIRST_DEPTH;
    switch (python->type) {
    case VMT_EVENT_PYTHON_ENTRY:
        event.type = VMT_EVENT_ENTRY;
        event.argument[3] = context->python_depth;
        event.argument[2] = ++context->python_depth;
        event.argument[4] = name_function(session, received);
        break;
    case VMT_EVENT_PYTHON_RETURN:
        event.type = VMT_EVENT_RETURN;
        event.argument[2] = context->python_depth;
        event.argument[3] = --context->python_depth;
        name_resumption(session, context->shown, received);
        break;
    case VMT_EVENT_PYTHON_GC_START:
        event.type = VMT_EVENT_GC_BEGIN;
        translated.text[0] = python->argument[0] < 3 ? reasons[python->argument[0]] : "";
        break;
    default:
        event.type = VMT_EVENT_GC_END;
    }
    vmt_session_probe(session, &translated);
}
