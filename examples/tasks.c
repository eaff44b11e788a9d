/* The event loop. Whichever task runs while another is scheduled becomes that task's cause. */
#include "tiny.h"

#include <stdlib.h>
#include <string.h>

uint64_t schedule_task(struct vm *vm, struct function *function, const value *arguments)
{
    /*
     * Ids must be unique in the process. A host with contexts on many OS threads needs an atomic.
     */
    static uint64_t last_id;

    struct task *task = reallocate(NULL, sizeof *task);
    *task = (struct task){.id = ++last_id, .function = function};
    memcpy(task->arguments, arguments, (size_t)function->parameters * sizeof *arguments);
    *vm->tasks_end = task;
    vm->tasks_end = &task->next;
    vmtap_task_schedule(HERE(vm), task->id, function->name);
    return task->id;
}

static struct task *take_task(struct vm *vm, struct task **link)
{
    struct task *task = *link;
    *link = task->next;
    if (!*link)
        vm->tasks_end = link;
    return task;
}

bool cancel_task(struct vm *vm, uint64_t id)
{
    struct task **link = &vm->tasks;
    while (*link && (*link)->id != id)
        link = &(*link)->next;
    if (!*link)
        return false;

    struct task *task = take_task(vm, link);
    vmtap_task_cancel(HERE(vm), task->id, task->function->name);
    free(task);
    return true;
}

bool run_tasks(struct vm *vm)
{
    bool succeeded = true;

    /* A frame of the host's own: the tasks' frames show beneath it. */
    const char *label = vmtap_label_new("event loop", NULL, 0);
    vmtap_host_push(&vm->context, label);
    while (vm->tasks) {
        struct task *task = take_task(vm, &vm->tasks);
        vmtap_task_begin(HERE(vm), task->id, task->function->name);
        succeeded &= run(vm, task->function, task->arguments);
        /* A task that waited and went on later would name its next turn here. */
        vmtap_task_join(HERE(vm), task->id, 0);
        vmtap_task_end(HERE(vm), task->id, task->function->name);
        free(task);
    }
    vmtap_host_pop(&vm->context, label);
    vmtap_label_free(label);
    return succeeded;
}
