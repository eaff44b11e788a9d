#include "attach/readings.h"

#include "base/memory.h"
#include "format/label.h"

#include <vmtap/stack.h>

enum {
    PAGE = 4096,
    CACHED_PAGES = 256,
    /* In reads of up to a page. The first is for one reading, the second for those of one stack. */
    BUDGET = 1 << 18,
    PATIENCE = 1 << 19,
    MOST_READINGS = 256,
};

typedef VMT_ARRAY(struct vmt_read_frame) frame_list;

struct listed_thread {
    uint64_t thread, os_thread;
};

struct vmt_readings {
    struct vmtap_plugin_walk_ plugin; /* first, for the callbacks */
    const struct vmt_space *space;
    void (*found)(void *data, const struct vmt_read_stack *stack);
    void *data;
    struct vmt_interner labels;
    struct vmt_map shown_threads;
    frame_list last, common;

    /* The reading under way. */
    uint64_t number;
    size_t reads;
    bool cut, failed;
    frame_list frames;
    VMT_ARRAY(struct listed_thread) threads;
    struct vmtap_frame plain; /* the last of vmtap_walk_add(), which is yet to be taken */

    /* A page at once makes a reading quick, and so less often torn. Each reading starts afresh. */
    struct {
        uint64_t address, reading;
    } cached[CACHED_PAGES];
    char pages[CACHED_PAGES][PAGE];
};

static struct vmt_readings *readings_of(struct vmtap_walk *walk)
{
    return (struct vmt_readings *)walk;
}

static const char *page_at(struct vmt_readings *readings, uint64_t address)
{
    size_t slot = address / PAGE % CACHED_PAGES;
    if (readings->cached[slot].reading != readings->number ||
        readings->cached[slot].address != address) {
        readings->cached[slot].reading = 0;
        if (!vmt_space_read(readings->space, readings->pages[slot], address, PAGE))
            return NULL;
        readings->cached[slot].address = address;
        readings->cached[slot].reading = readings->number;
    }
    return readings->pages[slot];
}

static int read_memory(struct vmtap_walk *walk, void *to, const void *from, size_t size)
{
    struct vmt_readings *readings = readings_of(walk);
    uint64_t address = (uintptr_t)from;
    char *at = to;
    do {
        size_t offset = address % PAGE;
        size_t part = size < PAGE - offset ? size : PAGE - offset;
        const char *page = ++readings->reads <= BUDGET ? page_at(readings, address - offset) : NULL;
        if (!page)
            return 0;
        memcpy(at, page + offset, part);
        at += part;
        address += part;
        size -= part;
    } while (size > 0);
    return 1;
}

static bool copy_label(struct vmtap_walk *walk, struct vmt_label *copy, const char *label)
{
    return read_memory(walk, &copy->head, (const void *)((uintptr_t)label - sizeof copy->head),
                       sizeof copy->head) &&
           copy->head.length <= VMTAP_LABEL_BYTES_ && copy->head.kind < VMT_KIND_TEXT &&
           copy->head.id != 0 && read_memory(walk, copy->text, label, copy->head.length + 1) &&
           vmt_label_is_sound(copy->text, copy->head.length);
}

static void make_label(struct vmt_label *copy, const struct vmtap_place *place)
{
    const char *slash = place->path ? strrchr(place->path, '/') : NULL;
    const char *label =
        vmtap_label_make_at_(VMTAP_LABEL_FIRST_ID_, place->name, slash ? slash + 1 : place->path,
                             (int)(place->first_line & INT32_MAX), place->path, 0);
    copy->head.length = vmt_label_head(label)->length;
    memcpy(copy->text, label, copy->head.length + 1);
    vmtap_label_destroy_(label);
}

static int take_frame(struct vmt_readings *readings, const struct vmtap_frame *frame,
                      const struct vmtap_place *place)
{
    struct vmt_label copy;
    readings->cut = readings->frames.count == VMTAP_STACK_CAPACITY;
    if (readings->cut || readings->failed)
        return 0;
    if (!frame->label && place) {
        make_label(&copy, place);
    } else if (!copy_label(&readings->plugin.walk, &copy, frame->label)) {
        readings->failed = true;
        return 0;
    }
    uint32_t number = vmt_intern(&readings->labels, copy.text, copy.head.length);
    *VMT_APPEND(readings->frames) = (struct vmt_read_frame){
        .thread = frame->thread,
        .frame = frame->frame,
        .label = readings->labels.texts.at[number].text,
        .length = copy.head.length,
        .line = place ? place->line : 0,
        .stale = place && place->stale,
    };
    return 1;
}

/* vmtap_walk_add() has room for one frame, so it calls this before each next one. */
static int take_plain_frame(struct vmtap_walk *walk)
{
    struct vmt_readings *readings = readings_of(walk);
    bool waits = walk->next_ != &readings->plain;
    walk->next_ = &readings->plain;
    return !waits || take_frame(readings, &readings->plain, NULL);
}

static int add_frame(struct vmtap_walk *walk, uint64_t thread, uint64_t frame, const char *label,
                     const struct vmtap_place *place)
{
    return take_plain_frame(walk) &&
           take_frame(readings_of(walk), &(struct vmtap_frame){label, thread, frame}, place);
}

static int add_thread(struct vmtap_walk *walk, uint64_t thread, uint64_t os_thread)
{
    struct vmt_readings *readings = readings_of(walk);
    readings->failed |= readings->threads.count == VMT_MAX_LISTED_THREADS;
    if (!readings->failed)
        *VMT_APPEND(readings->threads) = (struct listed_thread){thread, os_thread};
    return !readings->failed;
}

/* Links that go round fill the list before they use up the budget. */
static bool circles(const frame_list *frames)
{
    const struct vmt_read_frame *last = &frames->at[frames->count - 1];
    for (const struct vmt_read_frame *frame = frames->at; frame < last; frame++)
        if (frame->frame == last->frame && frame->thread == last->thread)
            return true;
    return false;
}

static bool read_once(struct vmt_readings *readings,
                      int (*list)(struct vmtap_context *context, struct vmtap_walk *walk),
                      uint64_t context, uint64_t thread)
{
    readings->plugin = (struct vmtap_plugin_walk_){.walk = {.thread = thread,
                                                            .remote = 1,
                                                            .next_ = &readings->plain,
                                                            .end_ = &readings->plain + 1,
                                                            .grow_ = take_plain_frame,
                                                            .read_ = read_memory},
                                                   .add = add_frame,
                                                   .add_thread = add_thread};
    readings->number++;
    readings->reads = readings->frames.count = readings->threads.count = 0;
    readings->cut = readings->failed = false;
    int result = list((struct vmtap_context *)(uintptr_t)context, &readings->plugin.walk);
    take_plain_frame(&readings->plugin.walk);
    return result == 0 && !readings->failed && readings->reads <= BUDGET &&
           !(readings->cut && circles(&readings->frames));
}

static bool same_call(const struct vmt_read_frame *one, const struct vmt_read_frame *other)
{
    return one->thread == other->thread && one->frame == other->frame && one->label == other->label;
}

static bool same_line(const struct vmt_read_frame *one, const struct vmt_read_frame *other)
{
    return one->stale == other->stale && (one->stale || one->line == other->line);
}

static bool same_stack(const frame_list *one, const frame_list *other)
{
    for (size_t at = 0; at < one->count && at < other->count; at++)
        if (!same_call(&one->at[at], &other->at[at]) || !same_line(&one->at[at], &other->at[at]))
            return false;
    return one->count == other->count;
}

static void copy_frames(frame_list *to, const frame_list *from)
{
    VMT_EXTEND(*to, from->count);
    to->count = from->count;
    if (from->count)
        memcpy(to->at, from->at, from->count * sizeof *from->at);
}

/* Keeps the outer frames that `frames` has too, as far as the first whose line has moved. */
static void keep_common(frame_list *common, const frame_list *frames)
{
    size_t kept = 0;
    while (kept < common->count && kept < frames->count) {
        struct vmt_read_frame *ours = &common->at[common->count - 1 - kept];
        const struct vmt_read_frame *theirs = &frames->at[frames->count - 1 - kept];
        if (!same_call(ours, theirs))
            break;
        kept++;
        if (!same_line(ours, theirs)) {
            ours->stale = true;
            break;
        }
    }
    if (kept)
        memmove(common->at, common->at + common->count - kept, kept * sizeof *common->at);
    common->count = kept;
}

/* Leaves the frames in `common`. */
static enum vmt_verdict read_until_alike(struct vmt_readings *readings,
                                         const struct vmtap_walker *walker, uint64_t context,
                                         uint64_t thread)
{
    size_t reads = 0;
    unsigned alike = 0;
    unsigned sound = 0;
    for (unsigned tries = 0;
         tries < MOST_READINGS && (tries < 2 * VMT_READINGS_ALIKE || reads < PATIENCE); tries++) {
        bool whole = read_once(readings, walker->walk, context, thread);
        reads += readings->reads;
        if (readings->reads > BUDGET)
            return VMT_WALKED_OVER_BUDGET;
        if (!whole) {
            alike = 0;
            continue;
        }
        alike = same_stack(&readings->last, &readings->frames) ? alike + 1 : 1;
        copy_frames(&readings->last, &readings->frames);
        if (!sound++ || alike == VMT_READINGS_ALIKE)
            copy_frames(&readings->common, &readings->frames);
        if (alike == VMT_READINGS_ALIKE)
            return readings->cut ? VMT_WALKED_CUT : VMT_WALKED_WHOLE;
        if (readings->cut)
            readings->common.count = 0;
        keep_common(&readings->common, &readings->frames);
    }
    if (sound < VMT_READINGS_ALIKE)
        readings->common.count = 0;
    return sound ? VMT_WALKED_BUSY : VMT_WALKED_FAILED;
}

static void read_stack(struct vmt_readings *readings, const struct vmtap_walker *walker,
                       uint64_t context, struct listed_thread listed)
{
    enum vmt_verdict verdict = read_until_alike(readings, walker, context, listed.thread);
    size_t count = verdict < VMT_WALKED_FAILED ? readings->common.count : 0;
    readings->found(readings->data, &(struct vmt_read_stack){listed.os_thread, verdict,
                                                             readings->common.at, count});
    readings->last.count = readings->common.count = 0;
    vmt_interner_clear(&readings->labels);
}

void vmt_read_context(struct vmt_readings *readings, const struct vmtap_walker *walker,
                      uint64_t context)
{
    if (!walker->threads) {
        read_stack(readings, walker, context, (struct listed_thread){0});
        return;
    }
    for (unsigned tries = 1; !read_once(readings, walker->threads, context, 0); tries++) {
        if (tries == VMT_READINGS_ALIKE) {
            readings->found(readings->data, &(struct vmt_read_stack){.verdict = VMT_WALKED_FAILED});
            return;
        }
    }
    struct listed_thread *threads = readings->threads.at;
    size_t count = readings->threads.count;
    memset(&readings->threads, 0, sizeof readings->threads);
    for (size_t at = 0; at < count; at++) {
        if (vmt_map_get(&readings->shown_threads, threads[at].thread, 0))
            continue;
        vmt_map_set(&readings->shown_threads, threads[at].thread, 0, 1);
        read_stack(readings, walker, context, threads[at]);
    }
    free(threads);
}

struct vmt_readings *vmt_readings_new(const struct vmt_space *space,
                                      void (*found)(void *data, const struct vmt_read_stack *stack),
                                      void *data)
{
    struct vmt_readings *readings = vmt_allocate(1, sizeof *readings);
    readings->space = space;
    readings->found = found;
    readings->data = data;
    return readings;
}

void vmt_readings_free(struct vmt_readings *readings)
{
    vmt_interner_clear(&readings->labels);
    free(readings->shown_threads.slots);
    free(readings->last.at);
    free(readings->common.at);
    free(readings->frames.at);
    free(readings->threads.at);
    free(readings);
}
