#include "profile/folded.h"

#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

void vmt_folded_begin(struct vmt_folded *folded, struct vmt_profile *profile, const char *path,
                      enum vmt_value value, uint64_t unit)
{
    uint32_t process = (uint32_t)profile->processes.count;
    uint32_t name = vmt_tree_label(&profile->tree, VMT_KIND_TEXT, path, strlen(path));
    *folded = (struct vmt_folded){.profile = profile, .value = value, .unit = unit};
    *VMT_APPEND(profile->processes) = (struct vmt_process){
        .path = name, .command = name, .interval = unit, .folded = true, .folded_value = value};
    *VMT_APPEND(profile->tracks) =
        (struct vmt_track){.process = process, .context = (uint32_t)profile->contexts.count};
    *VMT_APPEND(profile->contexts) = (struct vmt_context){.process = process, .name = name};
}

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

static void trim(char **start, char **end)
{
    while (*start < *end && is_blank(**start))
        ++*start;
    while (*end > *start && is_blank((*end)[-1]))
        --*end;
}

/* The value of the escape at `at`, which has `digits` digits after `letter`, or 0. */
static unsigned escape_at(const char *at, const char *end, char letter, int digits)
{
    char hex[5] = "";
    if (end - at < 2 + digits || at[0] != '\\' || at[1] != letter)
        return 0;
    for (int digit = 0; digit < digits; digit++) {
        hex[digit] = at[2 + digit];
        if (!isxdigit((unsigned char)hex[digit]))
            return 0;
    }
    return (unsigned)strtoul(hex, NULL, 16);
}

/* Undoes only the escapes that vmtap writes, so that a path such as C:\x64 stays as it is. */
static size_t unescape(char *start, const char *end)
{
    char *to = start;
    for (const char *at = start; at < end;) {
        unsigned byte = *at == '\\' ? escape_at(at, end, 'x', 2) : 0;
        unsigned code = *at == '\\' ? escape_at(at, end, 'u', 4) : 0;
        if (byte && (byte <= ' ' || byte == ';' || byte >= 0x7f)) {
            *to++ = (char)byte;
            at += 4;
        } else if (code >= 0x80 && vmt_unprintable(code)) {
            if (code >= 0x800)
                *to++ = (char)(0xe0 | code >> 12);
            *to++ = (char)((code >= 0x800 ? 0x80 : 0xc0) | (code >> 6 & 0x3f));
            *to++ = (char)(0x80 | (code & 0x3f));
            at += 6;
        } else {
            *to++ = *at++;
        }
    }
    return (size_t)(to - start);
}

static enum vmt_kind kind_of(const char *frame)
{
    if (frame[0] != '[')
        return VMT_KIND_FUNCTION;
    if (!strcmp(frame, "[gc]") || !strncmp(frame, "[gc: ", 5))
        return VMT_KIND_GC;
    if (!strcmp(frame, "[compile]"))
        return VMT_KIND_COMPILE;
    bool gap = !strcmp(frame, "[unknown]") || !strcmp(frame, "[cut]") ||
               !strcmp(frame, "[not sampled]") || !strcmp(frame, "[engine]");
    return gap ? VMT_KIND_GAP : VMT_KIND_FUNCTION;
}

static const char *parse_stack(struct vmt_tree *tree, char *at, char *end, uint32_t *node)
{
    for (*node = 0; at < end;) {
        char *frame = at;
        char *frame_end = memchr(at, ';', (size_t)(end - at));
        frame_end = frame_end ? frame_end : end;
        at = frame_end + 1;
        trim(&frame, &frame_end);
        size_t length = unescape(frame, frame_end);
        frame[length] = '\0';
        if (length == 0)
            continue;
        if (tree->nodes.at[*node].depth == VMT_MAX_DEPTH)
            return "its stack is deeper than the limit of 4096 frames";
        *node = vmt_tree_child(tree, *node, vmt_tree_label(tree, kind_of(frame), frame, length));
    }
    /* Tools write the samples that had no stack as a count alone. */
    if (*node == 0)
        *node = vmt_tree_gap(tree, "[unknown]");
    return NULL;
}

static void count(struct vmt_folded *folded, uint32_t node, uint64_t amount)
{
    struct vmt_profile *profile = folded->profile;
    const struct vmt_observer *observer = &profile->observer;
    struct vmt_process *process = &profile->processes.at[profile->processes.count - 1];
    uint32_t track = (uint32_t)profile->tracks.count - 1;
    vmt_add(&profile->tree.nodes.at[node].self.of[folded->value], amount);
    if (folded->value <= VMT_WAIT) {
        struct vmt_span span = {.track = track,
                                .node = node,
                                .start = process->end,
                                .weight = amount,
                                .wait = folded->value == VMT_WAIT ? amount : 0,
                                .sample = true};
        process->end = span.end =
            amount < VMT_END_OF_TIME - span.start ? span.start + amount : VMT_END_OF_TIME;
        profile->end = span.end > profile->end ? span.end : profile->end;
        if (observer->span)
            observer->span(observer->data, &span);
        return;
    }
    struct vmt_allocation allocation = {.track = track, .node = node, .bytes = amount};
    if (folded->value == VMT_BYTES && observer->allocation)
        observer->allocation(observer->data, &allocation);
    if (folded->value == VMT_LIVE_BYTES && observer->live)
        observer->live(observer->data, &allocation);
}

static bool ends_with_count(char *start, char *end)
{
    trim(&start, &end);
    const char *digits = end;
    while (digits > start && (isdigit((unsigned char)digits[-1]) || digits[-1] == '.'))
        digits--;
    return digits > start && digits < end && is_blank(digits[-1]);
}

const char *vmt_folded_add(struct vmt_folded *folded, char *line, size_t length)
{
    char *end = line + length;
    if (memchr(line, '\0', length))
        return "it holds a NUL byte";
    if (!strncmp(line, "\xef\xbb\xbf", 3))
        line += 3;
    const char *first = line;
    trim(&line, &end);
    if (line == end)
        return NULL;
    *end = '\0';
    char *number = end;
    while (number > line && !is_blank(number[-1]))
        number--;
    /* Austin's comments end in a number. A name may begin with #, but vmtap escapes a space next.
     */
    if (line[0] == '#' && is_blank(line[1]) && number > line + 2)
        return NULL;
    char *parsed;
    /* Where long double is wider, whole counts above 2^53 stay exact. */
    long double value = strtold(number, &parsed) * (long double)folded->unit;
    if (number == first || parsed != end || strspn(number, "0123456789.eE+-") < strlen(number))
        return *line == '#' ? NULL : "it does not end with a space and a count";
    if (value < 0)
        return "its count is negative";
    if (!(value < 0x1p62L))
        return "its count is too large";
    uint32_t node;
    folded->with_two_counts += ends_with_count(line, number);
    const char *problem = parse_stack(&folded->profile->tree, line, number - 1, &node);
    folded->stacks++;
    if (problem || !folded->profile->tree.nodes.at[node].focused)
        return problem;
    VMT_EXTEND(folded->leftover, node + 1);
    long double owed = value + folded->leftover.at[node];
    uint64_t amount = owed > 0 ? (uint64_t)(owed + 0.5L) : 0;
    folded->leftover.at[node] = (double)(owed - (long double)amount);
    folded->exact += (double)value;
    if (amount)
        count(folded, node, amount);
    return NULL;
}

void vmt_folded_end(struct vmt_folded *folded)
{
    struct vmt_profile *profile = folded->profile;
    profile->processes.at[profile->processes.count - 1].events = folded->stacks;
    for (size_t node = 0; node < folded->leftover.count; node++)
        folded->error += fabs(folded->leftover.at[node]);
    free(folded->leftover.at);
}
