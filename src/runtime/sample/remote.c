#include "runtime/sample/remote.h"

#include "format/heap.h"

static bool copy_label(struct vmt_peek *peek, struct vmt_label *copy, const char *label)
{
    return vmt_peek(peek, &copy->head, (const void *)((uintptr_t)label - sizeof copy->head),
                    sizeof copy->head) &&
           copy->head.length <= VMTAP_LABEL_BYTES_ && copy->head.kind < VMT_KIND_TEXT &&
           copy->head.id != 0 && vmt_peek(peek, copy->text, label, copy->head.length + 1) &&
           vmt_label_is_sound(copy->text, copy->head.length);
}

static struct vmt_remote_stack *copy_stack(struct vmt_call_stack *stack, struct vmt_peek *peek)
{
    struct vmt_stack_view view;
    if (!vmt_stack_now(stack, &(struct vmt_viewpoint){.remote = peek}, &view))
        return NULL;
    size_t depth = view.stack.depth;
    struct vmt_remote_stack *copy =
        vmt_heap_new(sizeof *copy + depth * (sizeof copy->labels[0] + sizeof(const char *)));
    if (!copy)
        return NULL;
    const char **labels = (const char **)(void *)&copy->labels[depth];
    for (size_t index = 0; index < depth; index++) {
        if (!copy_label(peek, &copy->labels[index], view.stack.labels[index])) {
            vmt_heap_free(copy);
            return NULL;
        }
        labels[index] = copy->labels[index].text;
    }
    copy->view = view;
    copy->view.stack.labels = labels;
    return copy;
}

static bool same_stack(const struct vmt_remote_stack *one, const struct vmt_remote_stack *other)
{
    if (!one || !other || one->view.stack.depth != other->view.stack.depth)
        return false;
    for (size_t index = 0; index < one->view.stack.depth; index++)
        if (one->labels[index].head.id != other->labels[index].head.id)
            return false;
    return true;
}

/* The engine may be halfway through the change that its last site announced, so two must agree. */
struct vmt_remote_stack *vmt_read_remotely(struct vmt_call_stack *stack)
{
    struct vmt_peek peek = {0};
    struct vmt_remote_stack *first = copy_stack(stack, &peek);
    struct vmt_remote_stack *second = first ? copy_stack(stack, &peek) : NULL;
    vmt_peek_release(&peek);
    if (!same_stack(first, second)) {
        vmt_heap_free(first);
        first = NULL;
    }
    vmt_heap_free(second);
    return first;
}
