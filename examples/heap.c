/* A copying collector: three phases in the pause, and a fourth on another OS thread. */
#include "tiny.h"

#include <stdlib.h>

enum { WHOLE_HEAP = 0, FOREGROUND = 0, BACKGROUND = 1, SPARE_OBJECTS = 4096 };

static const char *const kind_names[] = {[PAIR] = "pair", [GENERATOR] = "generator"};

uint64_t heap_bytes(const struct vm *vm)
{
    return vm->heap.used * sizeof(struct object);
}

struct object *new_object(struct vm *vm, unsigned kind)
{
    struct heap *heap = &vm->heap;
    if (!heap->objects) {
        heap->limit = SPARE_OBJECTS;
        heap->objects = reallocate(NULL, heap->limit * sizeof *heap->objects);
    }
    if (heap->used == heap->limit)
        collect(vm, "heap full");

    struct object *object = &heap->objects[heap->used++];
    *object = (struct object){.kind = kind};
    vmtap_object_alloc(HERE(vm), VMTAP_ID(object), sizeof *object, kind_names[kind]);
    return object;
}

static void keep(struct vm *vm, value *values, int count)
{
    for (int i = 0; i < count; i++) {
        if (!is_object(values[i]))
            continue;
        struct object *object = to_object(values[i]);
        if (!object->moved_to) {
            struct object *copy = &vm->heap.objects[vm->heap.used++];
            *copy = *object;
            object->moved_to = copy;
            vmtap_object_move(HERE(vm), VMTAP_ID(object), VMTAP_ID(copy));
        }
        values[i] = from_object(object->moved_to);
    }
}

static void keep_frames(struct vm *vm, struct thread *thread)
{
    if (thread->state == FINISHED)
        return;
    for (struct frame *frame = thread->frames; frame <= thread->top; frame++)
        keep(vm, frame->slots, MAX_SLOTS);
}

static void keep_roots(struct vm *vm)
{
    keep_frames(vm, vm->main);
    for (struct task *task = vm->tasks; task; task = task->next)
        keep(vm, task->arguments, task->function->parameters);
}

static void keep_reachable(struct vm *vm)
{
    for (size_t i = 0; i < vm->heap.used; i++) {
        struct object *object = &vm->heap.objects[i];
        keep(vm, &object->first, 1);
        keep(vm, &object->rest, 1);
        if (object->thread)
            keep_frames(vm, object->thread);
    }
}

static void sweep(struct vm *vm, struct object *objects, size_t count)
{
    /* An abandoned generator's frames never return: this event is what ends them. */
    for (size_t i = 0; i < count; i++) {
        if (objects[i].thread && !objects[i].moved_to) {
            vmtap_thread_free(&vm->context, VMTAP_ID(objects[i].thread));
            free(objects[i].thread);
        }
    }
    /* A copying collector need not visit dead objects, so it does only while somebody listens. */
    if (!vmtap_free_wanted(&vm->context))
        return;
    for (size_t i = 0; i < count; i++)
        if (!objects[i].moved_to)
            vmtap_object_free(HERE(vm), VMTAP_ID(&objects[i]), sizeof *objects,
                              kind_names[objects[i].kind]);
}

/* A background phase has thread 0. It is the only event that another OS thread may report. */
static void *release_old_objects(void *argument)
{
    struct vm *vm = argument;
    vmtap_gc_phase_begin(&vm->context, 0, WHOLE_HEAP, "release", BACKGROUND);
    free(vm->heap.old_objects);
    vmtap_gc_phase_end(&vm->context, 0, WHOLE_HEAP, "release", BACKGROUND);
    return NULL;
}

void finish_collecting(struct vm *vm)
{
    if (vm->heap.helping)
        pthread_join(vm->heap.helper, NULL);
    vm->heap.helping = false;
}

void collect(struct vm *vm, const char *reason)
{
    struct heap *heap = &vm->heap;
    size_t old_count = heap->used;

    vmtap_gc_begin(HERE(vm), WHOLE_HEAP, reason, heap_bytes(vm));
    finish_collecting(vm);
    heap->old_objects = heap->objects;
    heap->objects = reallocate(NULL, (2 * old_count + SPARE_OBJECTS) * sizeof *heap->objects);
    heap->used = 0;

    vmtap_gc_phase_begin(HERE(vm), WHOLE_HEAP, "roots", FOREGROUND);
    keep_roots(vm);
    vmtap_gc_phase_end(HERE(vm), WHOLE_HEAP, "roots", FOREGROUND);

    vmtap_gc_phase_begin(HERE(vm), WHOLE_HEAP, "copy", FOREGROUND);
    keep_reachable(vm);
    vmtap_gc_phase_end(HERE(vm), WHOLE_HEAP, "copy", FOREGROUND);

    vmtap_gc_phase_begin(HERE(vm), WHOLE_HEAP, "sweep", FOREGROUND);
    sweep(vm, heap->old_objects, old_count);
    vmtap_gc_phase_end(HERE(vm), WHOLE_HEAP, "sweep", FOREGROUND);

    heap->limit = 2 * heap->used + SPARE_OBJECTS;
    heap->helping = pthread_create(&heap->helper, NULL, release_old_objects, vm) == 0;
    if (!heap->helping)
        free(heap->old_objects);
    vmtap_gc_end(HERE(vm), WHOLE_HEAP, reason, heap_bytes(vm));
}

/* The context has ended, so this reports nothing. */
void free_heap(struct vm *vm)
{
    for (size_t i = 0; i < vm->heap.used; i++)
        free(vm->heap.objects[i].thread);
    free(vm->heap.objects);
}
