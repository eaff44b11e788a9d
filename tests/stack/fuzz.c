/*
 * libFuzzer's target for all that `vmtap stack` does with a process's memory: the lists of contexts
 * and OS threads, each engine's walker, and the readings.
 *
 * Garbage alone seldom gets past a first check. So the memory is that of a real engine in a blocked
 * read, and an input overwrites words of it, mostly those that a sound reading uses. An input can
 * also stand for all of the memory.
 */
#include "attach/contexts.h"
#include "attach/readings.h"
#include "base/child.h"
#include "base/text.h"
#include "format/anchor.h"
#include "format/label.h"

#include <stdio.h>
#include <unistd.h>

enum { PAGE = 4096, WORD = 8, MAX_PATCHES = 64 };

/* Each is its plug-in's vmtap_plugin_walker, if that engine is built. */
extern const struct vmtap_walker *const fuzzed_lua __attribute__((weak));
extern const struct vmtap_walker *const fuzzed_quickjs __attribute__((weak));

/* The linker's --wrap puts the fuzzed ones in place of the real ones. */
bool real_read(const struct vmt_space *space, void *to, uint64_t from,
               size_t size) __asm__("__real_vmt_space_read");
bool fuzzed_read(const struct vmt_space *space, void *to, uint64_t from,
                 size_t size) __asm__("__wrap_vmt_space_read");
size_t real_find(const struct vmt_space *space, const char *magic, uint64_t *found,
                 size_t room) __asm__("__real_vmt_space_find");
size_t fuzzed_find(const struct vmt_space *space, const char *magic, uint64_t *found,
                   size_t room) __asm__("__wrap_vmt_space_find");
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static struct target {
    const struct vmtap_walker *walker;
    struct vmt_space *space;
    uint64_t anchors[2], context;
    struct vmt_index pages;
    VMT_ARRAY(uint64_t) used; /* the addresses of words */
} targets[2], *target;
static size_t target_count;

static struct patch {
    uint64_t address, value;
} patches[MAX_PATCHES];
static size_t patch_count;
static const uint8_t *garbage;
static size_t garbage_size;
static bool learning;
static bool is_in_read;

static void note_used(uint64_t from, size_t size)
{
    for (uint64_t word = from / WORD * WORD; learning && word < from + size; word += WORD)
        *VMT_APPEND(target->used) = word;
}

static bool copy_piece(char *to, uint64_t from, size_t size)
{
    uint64_t start = from / PAGE * PAGE;
    char *page = vmt_index_get(&target->pages, start);
    char fresh[PAGE];
    if (!page && !real_read(target->space, fresh, start, PAGE))
        return false;
    if (!page)
        page = memcpy(vmt_index_add(&target->pages, start, PAGE), fresh, PAGE);
    memcpy(to, page + (from - start), size);
    return true;
}

bool fuzzed_read(const struct vmt_space *space, void *to, uint64_t from, size_t size)
{
    char *bytes = to;
    (void)space;
    if (size < PAGE)
        note_used(from, size);
    for (size_t done = 0, part; done < size; done += part) {
        size_t period = garbage ? garbage_size : PAGE;
        size_t offset = (from + done) % period;
        part = period - offset < size - done ? period - offset : size - done;
        if (garbage)
            memcpy(bytes + done, garbage + offset, part);
        else if (!copy_piece(bytes + done, from + done, part))
            return false;
    }
    for (const struct patch *patch = patches; patch < patches + patch_count; patch++)
        for (size_t at = 0; at < WORD; at++)
            if (patch->address + at - from < size)
                bytes[patch->address + at - from] = ((const char *)&patch->value)[at];
    return true;
}

size_t fuzzed_find(const struct vmt_space *space, const char *magic, uint64_t *found, size_t room)
{
    uint64_t *anchor = &target->anchors[strcmp(magic, VMT_CONTEXTS_MAGIC) != 0];
    (void)room;
    if (!*anchor && !real_find(space, magic, anchor, 1))
        abort();
    *found = *anchor;
    return 1;
}

static void check_stack(void *data, const struct vmt_read_stack *stack)
{
    (void)data;
    is_in_read = stack->count > 1 &&
                 (!strncmp(stack->frames[1].label, "read ", 5) ||
                  !strncmp(stack->frames[1].label, "hangs.read ", 11)) &&
                 !strchr(stack->frames[0].label, '(');
    for (size_t at = 0; at < stack->count; at++)
        if (at == 1024 || stack->frames[at].length > VMTAP_LABEL_BYTES_ ||
            !vmt_label_is_sound(stack->frames[at].label, stack->frames[at].length))
            abort();
}

static void read_all(const struct vmtap_walker *walker)
{
    static struct vmt_readings *readings[2];
    struct vmt_readings **ours = &readings[target - targets];
    vmt_found_contexts found = {0};
    if (!*ours)
        *ours = vmt_readings_new(target->space, check_stack, NULL);
    if (vmt_find_contexts(target->space, &found) == 0 && found.count && learning)
        target->context = found.at[0].address;
    vmt_read_context(*ours, walker, found.count ? found.at[0].address : target->context);
    free(found.at);
}

/* Notes what the walker reads, and the labels that it lists. */
static struct vmtap_plugin_walk_ host;

static int read_and_note(struct vmtap_walk *walk, void *to, const void *from, size_t size)
{
    note_used((uintptr_t)from, size);
    return host.walk.read_(walk, to, from, size);
}

static int add_and_note(struct vmtap_walk *walk, uint64_t thread, uint64_t frame, const char *label,
                        const struct vmtap_place *place)
{
    note_used((uintptr_t)label - sizeof(struct vmtap_label_head_), 64);
    return host.add(walk, thread, frame, label, place);
}

static int walk_and_note(struct vmtap_context *context, struct vmtap_walk *walk)
{
    struct vmtap_plugin_walk_ *whole = (struct vmtap_plugin_walk_ *)walk;
    host = *whole;
    walk->read_ = read_and_note;
    whole->add = add_and_note;
    int result = target->walker->walk(context, walk);
    learning = false;
    return result;
}

static void read_from_pipe(void *ends)
{
    dup2(*(int *)ends, STDIN_FILENO);
}

/* The engine reads a pipe that this process holds, and so ends with it. */
static void add_target(const struct vmtap_walker *walker, char *const *command)
{
    int input[2];
    int output[2];
    char ready[8];
    if (!vmt_pipe(input) || !vmt_pipe(output))
        abort();
    pid_t pid = vmt_spawn(&(struct vmt_child){
        .command = command, .output = output[1], .prepare = read_from_pipe, .data = input});
    close(output[1]);
    if (pid < 0 || read(output[0], ready, sizeof ready) <= 0)
        abort();
    target = &targets[target_count++];
    *target =
        (struct target){.walker = walker, .space = vmt_must(vmt_space_of_process(pid, false))};
    for (int tries = 0; tries == 0 || !is_in_read; tries++) {
        if (tries == 600)
            abort();
        usleep(100000);
        vmt_index_clear(&target->pages);
        target->used.count = 0;
        learning = true;
        read_all(&(struct vmtap_walker){.walk = walk_and_note});
    }
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    char *lua = vmt_format("%s/tests/stack/hang.lua", getenv("VMTAP_SOURCE"));
    char *js = vmt_format("%s/tests/stack/hang.js", getenv("VMTAP_SOURCE"));
    if (&fuzzed_lua)
        add_target(fuzzed_lua, (char *[]){"out/vmtap-lua", lua, "read", NULL});
    if (&fuzzed_quickjs)
        add_target(fuzzed_quickjs, (char *[]){"out/vmtap-qjs", "--std", js, "read", NULL});
    free(lua);
    free(js);
    return 0;
}

static bool has_failed;

/* This memory never changes, so the readings after one that failed would only take time. */
static int walk_until_failure(struct vmtap_context *context, struct vmtap_walk *walk)
{
    has_failed = has_failed || target->walker->walk(context, walk) != 0;
    return has_failed ? -1 : 0;
}

/* A patch is a kind, two bytes that choose a word, and a value. */
static void add_patch(const uint8_t *bytes)
{
    struct patch patch = {target->used.at[(bytes[1] << 8 | bytes[2]) % target->used.count], 0};
    uint64_t given;
    memcpy(&given, bytes + 3, sizeof given);
    uint64_t other = target->used.at[given % target->used.count];
    unsigned shift = bytes[4] % 8 * 8;
    fuzzed_read(NULL, &patch.value, bytes[0] % 5 == 0 ? other : patch.address, WORD);
    if (bytes[0] % 5 == 1)
        patch.value = given;
    else if (bytes[0] % 5 == 2)
        patch.value = other;
    else if (bytes[0] % 5 == 3)
        patch.value ^= (uint64_t)bytes[3] << shift;
    else if (bytes[0] % 5 == 4)
        patch.value += (uint64_t)(int8_t)bytes[3];
    patches[patch_count++] = patch;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    enum { PATCH_BYTES = 11, ALL_GARBAGE = 0xf0 };
    if (size < 2 || !target_count)
        return 0;
    target = &targets[bytes[0] % target_count];
    patch_count = 0;
    garbage = bytes[0] >= ALL_GARBAGE && size > 64 ? bytes + 1 : NULL;
    garbage_size = size - 1;
    for (size_t at = 1; !garbage && at + PATCH_BYTES <= size && patch_count < MAX_PATCHES;
         at += PATCH_BYTES)
        add_patch(bytes + at);
    has_failed = false;
    read_all(&(struct vmtap_walker){.walk = walk_until_failure});
    return 0;
}
