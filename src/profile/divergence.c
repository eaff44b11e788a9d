#include "profile/divergence.h"

#include "profile/change.h"

#include <stdlib.h>
#include <string.h>

/* Gives stacks that are alike one number on both sides, and those inside the collector 0. */
static void share_nodes(struct vmt_divergence *divergence)
{
    const struct vmt_tree *before = &divergence->sides[0].profile->tree;
    uint32_t *pairs = vmt_pair_labels(before, &divergence->sides[1].profile->tree);
    struct vmt_map numbers = {0};
    for (int side = 0; side < 2; side++) {
        const struct vmt_tree *tree = &divergence->sides[side].profile->tree;
        uint32_t *shared = vmt_allocate(tree->nodes.count, sizeof *shared);
        divergence->sides[side].shared_nodes = shared;
        shared[0] = 1;
        for (size_t node = 1; node < tree->nodes.count; node++) {
            uint32_t label = tree->nodes.at[node].label;
            uint32_t above = shared[tree->nodes.at[node].parent];
            uint64_t function = !side ? label : pairs[label] ? pairs[label] : (uint64_t)label << 32;
            if (above && tree->labels.at[label].kind != VMT_KIND_GC)
                shared[node] = 2 + vmt_map_number(&numbers, function, above);
        }
    }
    free(numbers.slots);
    free(pairs);
}

static void pair_contexts(struct vmt_divergence *divergence)
{
    struct vmt_tree names;
    struct vmt_map numbers = {0};
    vmt_tree_init(&names);
    for (int side = 0; side < 2; side++) {
        const struct vmt_profile *profile = divergence->sides[side].profile;
        uint32_t *of_track = vmt_allocate(profile->tracks.count, sizeof *of_track);
        uint32_t *of_context = vmt_allocate(profile->contexts.count, sizeof *of_context);
        uint32_t *seen = vmt_allocate(profile->tree.labels.count, sizeof *seen);
        for (size_t context = 0; context < profile->contexts.count; context++) {
            uint32_t label = profile->contexts.at[context].name;
            const char *name = vmt_tree_text(&profile->tree, label);
            of_context[context] = vmt_map_number(
                &numbers, vmt_tree_label(&names, VMT_KIND_TEXT, name, strlen(name)), seen[label]++);
        }
        VMT_EXTEND(divergence->courses, numbers.count);
        for (uint32_t track = 0; track < profile->tracks.count; track++)
            if (profile->tracks.at[track].context != VMT_NO_CONTEXT)
                of_track[track] = of_context[profile->tracks.at[track].context];
        divergence->sides[side].courses = of_track;
        free(of_context);
        free(seen);
    }
    free(numbers.slots);
    vmt_tree_clear(&names);
}

void vmt_divergence_begin(struct vmt_divergence *divergence, const struct vmt_profile *before,
                          const struct vmt_profile *after)
{
    *divergence = (struct vmt_divergence){
        .sides = {{.both = divergence, .profile = before}, {.both = divergence, .profile = after}}};
    share_nodes(divergence);
    pair_contexts(divergence);
}

static void diverge(struct vmt_divergence *divergence, struct vmt_course *course,
                    struct vmt_step behind)
{
    course->diverged = true;
    course->first_unlike[course->ahead] = course->waiting.at[course->next];
    course->first_unlike[!course->ahead] = behind;
    divergence->sides[course->ahead].waiting -= course->waiting.count - course->next;
    course->waiting.count = course->next = 0;
}

static void see_call(void *data, const struct vmt_call *call)
{
    struct vmt_divergence_side *reading = data;
    struct vmt_divergence *divergence = reading->both;
    int side = reading == &divergence->sides[1];
    struct vmt_divergence_side *other = &divergence->sides[!side];
    /* A file that was replaced between the readings has stacks that the first did not. */
    if (call->node >= reading->profile->tree.nodes.count ||
        call->track >= reading->profile->tracks.count || !reading->shared_nodes[call->node])
        return;
    struct vmt_course *course = &divergence->courses.at[reading->courses[call->track]];
    struct vmt_step step = {call->node, call->time};
    course->present[side] = true;
    course->track[side] = call->track;
    if (course->diverged)
        return;
    if (course->next == course->waiting.count || course->ahead == side) {
        course->ahead = side;
        *VMT_APPEND(course->waiting) = step;
        reading->waiting++;
        if (other->ended)
            diverge(divergence, course, (struct vmt_step){0});
        return;
    }
    struct vmt_step *expected = &course->waiting.at[course->next];
    if (other->shared_nodes[expected->node] != reading->shared_nodes[step.node]) {
        diverge(divergence, course, step);
        return;
    }
    course->alike++;
    course->last_alike = side ? step : *expected;
    other->waiting--;
    if (++course->next > course->waiting.count / 2) {
        course->waiting.count -= course->next;
        memmove(course->waiting.at, expected + 1, course->waiting.count * sizeof *expected);
        course->next = 0;
    }
}

struct vmt_observer vmt_divergence_observer(struct vmt_divergence *divergence, int side)
{
    return (struct vmt_observer){.data = &divergence->sides[side], .call = see_call};
}

int vmt_divergence_next(struct vmt_divergence *divergence)
{
    const struct vmt_divergence_side *sides = divergence->sides;
    if (!sides[0].ended || !sides[1].ended)
        return sides[0].ended || (!sides[1].ended && sides[1].waiting < sides[0].waiting);
    for (size_t at = 0; at < divergence->courses.count; at++) {
        struct vmt_course *course = &divergence->courses.at[at];
        if (course->next < course->waiting.count)
            diverge(divergence, course, (struct vmt_step){0});
    }
    return -1;
}

void vmt_divergence_clear(struct vmt_divergence *divergence)
{
    for (size_t at = 0; at < divergence->courses.count; at++)
        free(divergence->courses.at[at].waiting.at);
    free(divergence->courses.at);
    for (int side = 0; side < 2; side++) {
        free(divergence->sides[side].shared_nodes);
        free(divergence->sides[side].courses);
    }
}
