#include "native/weave.h"

#include <fnmatch.h>
#include <stdio.h>

/* A weave, with the address by which each script frame is placed. */
struct loom {
    const struct vmt_weave *weave;
    uint64_t addresses[VMT_MAX_DEPTH];
    const char **woven;
    size_t depth;
    bool full;
};

static bool is_listed(const char *list, const char *name)
{
    char pattern[VMTAP_LABEL_MAX + 1];
    while (*(list += strspn(list, " "))) {
        size_t length = strcspn(list, " ");
        snprintf(pattern, sizeof pattern, "%.*s", (int)length, list);
        if (fnmatch(pattern, name, 0) == 0)
            return true;
        list += length;
    }
    return false;
}

static bool is_declared(const struct vmt_weave *weave, const struct vmt_native_frame *frame)
{
    struct vmt_address *site = frame->site;
    if (!site || !site->named || !weave->dispatch)
        return false;
    if (site->dispatch_list != weave->dispatch) {
        site->dispatch_list = weave->dispatch;
        site->dispatches = is_listed(weave->dispatch, site->label);
    }
    return site->dispatches;
}

/* Was the native frame there when a script frame was entered at `address`? */
static bool is_before(const struct vmt_native_frame *frame, uint64_t address)
{
    return frame->high > address;
}

static enum vmt_kind kind_of(const char *label)
{
    return (enum vmt_kind)vmt_label_head(label)->kind;
}

static bool is_call(const struct vmt_weave *weave, size_t frame)
{
    return !(weave->entered[frame] & VMT_NO_CALL) || kind_of(weave->script[frame]) == VMT_KIND_GAP;
}

/* While the C function that reported a frame lives, the address is its stack pointer. */
static bool is_left(const struct vmt_weave *weave, uint64_t address)
{
    const struct vmt_native_stack *native = weave->native;
    for (size_t at = 0; at < native->depth; at++) {
        const struct vmt_native_frame *frame = &native->frames[at];
        if (address < frame->low)
            return at == 0;
        if (address < frame->high)
            return address != frame->low && frame->site && !is_declared(weave, frame);
    }
    return false;
}

/*
 * A built-in that resumes a fiber may return, and leave the fiber's frames to the interpreter that
 * ran the resumer's. Such frames go where the one beneath them is.
 */
static void place_resumed_frames(struct loom *loom)
{
    const struct vmt_weave *weave = loom->weave;
    uint64_t *addresses = loom->addresses;
    uint64_t highest = 0; /* of the calls above */
    bool left[VMT_MAX_DEPTH];
    for (size_t at = weave->depth; at-- > 0;) {
        addresses[at] = weave->entered[at] & ~(uint64_t)(VMT_NO_CALL | VMT_BY_RESUME);
        left[at] = (weave->entered[at] & VMT_BY_RESUME) && is_call(weave, at) && addresses[at] &&
                   (addresses[at] < highest || is_left(weave, addresses[at]));
        if (is_call(weave, at) && addresses[at] > highest)
            highest = addresses[at];
    }
    for (size_t at = 1; at < weave->depth; at++)
        if (left[at] && addresses[at - 1] > addresses[at])
            addresses[at] = addresses[at - 1];
}

/*
 * Returns the first of the script frames at the top whose addresses can be trusted: none is
 * unknown, out of order, or below the stack pointer, as one is that a longjmp has just left.
 *
 * A frame that is no call is often reported from a helper, so it is only kept between its
 * neighbours. A GC phase stays directly on its pause.
 */
static size_t place_script_frames(struct loom *loom)
{
    const struct vmt_weave *weave = loom->weave;
    uint64_t *addresses = loom->addresses;
    place_resumed_frames(loom);
    for (size_t at = 1; at < weave->depth; at++) {
        if (is_call(weave, at))
            continue;
        bool phase = kind_of(weave->script[at]) == VMT_KIND_GC &&
                     kind_of(weave->script[at - 1]) == VMT_KIND_GC;
        if (phase || !addresses[at] || (addresses[at - 1] && addresses[at] > addresses[at - 1]))
            addresses[at] = addresses[at - 1];
    }
    uint64_t lowest = weave->native->frames[0].low;
    size_t first = weave->depth;
    for (; first > 0 && addresses[first - 1]; lowest = addresses[--first]) {
        if (addresses[first - 1] >= lowest)
            continue;
        if (is_call(weave, first - 1) && !(weave->entered[first - 1] & VMT_BY_RESUME))
            break;
        addresses[first - 1] = lowest;
    }
    return first;
}

/* How many native frames, from the innermost, have a known place. */
static size_t count_placed(const struct loom *loom, size_t first)
{
    const struct vmt_weave *weave = loom->weave;
    const struct vmt_native_stack *native = weave->native;
    size_t count = 0;
    if (first == 0)
        return native->depth;
    if (first < weave->depth) {
        while (count < native->depth && !is_before(&native->frames[count], loom->addresses[first]))
            count++;
        return count;
    }
    if (loom->addresses[first - 1] != 0)
        return 0;
    /* Whatever the top script frame is, the callees of the last dispatch frame are its callees. */
    while (count < native->depth && !is_declared(weave, &native->frames[count]))
        count++;
    return count < native->depth ? count : 0;
}

/* The C library's start-up frames say nothing. */
static size_t count_from_main(const struct vmt_native_stack *native)
{
    enum { START_UP = 4 };
    for (size_t count = native->depth; count > 0 && count + START_UP > native->depth; count--)
        if (!strcmp(native->frames[count - 1].label, "main"))
            return count;
    return native->depth;
}

static void add(struct loom *loom, const char *label)
{
    if (loom->depth < VMT_MAX_DEPTH)
        loom->woven[loom->depth++] = label;
    else
        loom->full = true;
}

static void add_native(struct loom *loom, const struct vmt_native_frame *frame)
{
    /* A run of nameless frames from one file is shown as one. */
    bool repeats = frame->site && !frame->site->named && loom->depth > 0 &&
                   loom->woven[loom->depth - 1] == frame->label;
    if (frame->label && !repeats)
        add(loom, frame->label);
}

/* A native frame in which a call was entered belongs to the interpreter, whatever its name. */
static bool enters_call(const struct loom *loom, const struct vmt_native_frame *frame, size_t next)
{
    for (; frame->site && next < loom->weave->depth && loom->addresses[next] >= frame->low; next++)
        if (is_call(loom->weave, next))
            return true;
    return false;
}

size_t vmt_weave(const struct vmt_weave *weave, const char *woven[VMT_MAX_DEPTH], bool *cut)
{
    const struct vmt_native_stack *native = weave->native;
    struct loom loom = {.weave = weave, .woven = woven};
    bool unwound = weave->entered && native->depth > 0;
    size_t first = unwound ? place_script_frames(&loom) : weave->depth;
    size_t left = unwound ? count_placed(&loom, first) : 0;
    *cut = !unwound || first > 0 || !native->whole;
    if (*cut)
        add(&loom, vmt_cut.text);
    else
        left = count_from_main(native);

    size_t next = 0;
    while (next < first)
        add(&loom, weave->script[next++]);
    while (left > 0) {
        const struct vmt_native_frame *frame = &native->frames[--left];
        while (next < weave->depth && !is_before(frame, loom.addresses[next]))
            add(&loom, weave->script[next++]);
        if (weave->keep_dispatch || !(is_declared(weave, frame) || enters_call(&loom, frame, next)))
            add_native(&loom, frame);
    }
    while (next < weave->depth)
        add(&loom, weave->script[next++]);
    if (loom.full) {
        woven[VMT_MAX_DEPTH - 1] = vmt_cut.text;
        *cut = true;
    }
    return loom.depth;
}
