/*
 * Labels: the names of functions, made once at compile time and passed to events by address.
 *
 * A label is NUL-terminated text. The 8 bytes before it hold an id that is never reused.
 *
 * A label with a place goes on after its NUL with `COLUMN:PATH` and a second NUL. Its length counts
 * all of that, so whoever copies `length` bytes keeps the place, and the last of them is NUL only
 * in such a label.
 */
#ifndef VMTAP_LABEL_H
#define VMTAP_LABEL_H

#include <vmtap/base.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>

VMTAP_BEGIN_C_

/* The most that bpftrace 0.17 reads. A longer label has its middle replaced by a hash. */
#define VMTAP_LABEL_MAX 199

/* The greatest length of a label with a place. */
#define VMTAP_LABEL_BYTES_ 416

/* Ids below this belong to constant labels, which are never freed. */
#define VMTAP_LABEL_FIRST_ID_ 16

/* A sample's innermost frame may have this text, to say that the one beneath ran as a JIT's code.
 */
#define VMTAP_COMPILED "[compiled]"

struct vmtap_label_head_ {
    uint32_t length;
    uint32_t kind;
    uint64_t id;
};

/* What comes before the text of a label that is not constant. */
struct vmtap_label_block_ {
    const void *function;
    struct vmtap_label_head_ head __attribute__((aligned(8)));
};

/* What comes before that in a label with a place. It spares tracers the parsing. */
struct vmtap_label_place_ {
    uint64_t identity; /* a hash of the text and the place; never 0 */
    uint32_t column;
    uint32_t path; /* its offset from the text */
};

VMTAP_STATIC_ struct vmtap_label_block_ *vmtap_label_block_of_(const char *label)
{
    return (struct vmtap_label_block_ *)((uintptr_t)label - sizeof(struct vmtap_label_block_));
}

VMTAP_STATIC_ uint64_t vmtap_label_id(const char *label)
{
    uint64_t id;
    memcpy(&id, label - sizeof id, sizeof id);
    return id;
}

/* The path that vmtap_label_new_at() kept beside the text, or NULL. */
VMTAP_STATIC_ const char *vmtap_label_path(const char *label)
{
    const struct vmtap_label_block_ *block = vmtap_label_block_of_(label);
    if (vmtap_label_id(label) < VMTAP_LABEL_FIRST_ID_ || label[block->head.length - 1])
        return NULL;
    return label + ((const struct vmtap_label_place_ *)(const void *)block - 1)->path;
}

/* The label of a frame that cannot be named. */
VMTAP_STATIC_ const char *vmtap_label_unknown(void)
{
    static const struct {
        struct vmtap_label_head_ head;
        char text[16];
    } unknown = {{9, 1, 1}, "[unknown]"};
    vmtap_touch_(unknown.text);
    return (const char *)&unknown + sizeof unknown.head;
}

/* Keeps both ends, since one holds the name and the other the line, and splits no character. */
VMTAP_STATIC_ size_t vmtap_label_shorten_(char *text, size_t length)
{
    enum { HASH_BYTES = 18, KEPT = (VMTAP_LABEL_MAX - HASH_BYTES) / 2 };
    uint64_t hash = 0xcbf29ce484222325U;
    size_t front = KEPT;
    size_t back = length - KEPT;
    size_t at;
    for (at = 0; at < length; at++)
        hash = (hash ^ (unsigned char)text[at]) * 0x100000001b3U;
    while (front > KEPT - 3 && (text[front] & 0xc0) == 0x80)
        front--;
    while (back < length - KEPT + 3 && (text[back] & 0xc0) == 0x80)
        back++;
    text[front++] = '~';
    for (at = 0; at < 16; at++, hash <<= 4)
        text[front++] = "0123456789abcdef"[hash >> 60];
    text[front++] = '~';
    memmove(text + front, text + back, length - back + 1);
    return front + length - back;
}

VMTAP_STATIC_ char *vmtap_label_append_(char *at, const char *text, size_t length)
{
    memcpy(at, text, length);
    return at + length;
}

VMTAP_STATIC_ uint64_t vmtap_label_hash_(const char *bytes, size_t length)
{
    uint64_t hash = length;
    uint64_t word;
    for (; length >= sizeof word; bytes += sizeof word, length -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 29;
    }
    for (word = 0; length > 0; length--)
        word = word << 8 | (unsigned char)*bytes++;
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 29;
}

/* Writes the digits that end at `end`, and returns where they begin. */
VMTAP_STATIC_ char *vmtap_label_digits_(char *end, int number)
{
    do
        *--end = (char)('0' + number % 10);
    while ((number /= 10) > 0);
    return end;
}

/* Appends the place to the `length` bytes of `text`, and returns the new length. */
VMTAP_STATIC_ size_t vmtap_label_locate_(struct vmtap_label_place_ *place, char *text,
                                         size_t length, const char *path, size_t path_length,
                                         int column)
{
    char number[sizeof "2147483647"];
    const char *digits = vmtap_label_digits_(number + sizeof number, column);
    char *at =
        vmtap_label_append_(text + length + 1, digits, (size_t)(number + sizeof number - digits));
    *at++ = ':';
    memcpy(at, path, path_length + 1);
    if (path_length > VMTAP_LABEL_MAX)
        path_length = vmtap_label_shorten_(at, path_length);
    place->column = (uint32_t)column;
    place->path = (uint32_t)(at - text);
    length = place->path + path_length + 1;
    place->identity = vmtap_label_hash_(text, length) | 1;
    return length;
}

/* Makes a label of the `length` bytes at `text`, which have room for the rest around them. */
VMTAP_INLINE_ void vmtap_label_finish_(uint64_t id, char *text, size_t length, const char *path,
                                       size_t path_length, int column)
{
    struct vmtap_label_block_ *block = vmtap_label_block_of_(text);
    if (length > VMTAP_LABEL_MAX)
        length = vmtap_label_shorten_(text, length);
    if (path)
        length = vmtap_label_locate_((struct vmtap_label_place_ *)(void *)block - 1, text, length,
                                     path, path_length, column > 0 ? column : 0);
    block->function = NULL;
    block->head.length = (uint32_t)length;
    block->head.kind = 0;
    block->head.id = id;
}

/* Not inlined, or gcc warns of the shortening of labels that it can see are short. */
static VMTAP_OPAQUE_ const char *vmtap_label_make_at_(uint64_t id, const char *name,
                                                      const char *file, int line, const char *path,
                                                      int column)
{
    int saved = errno;
    const char *shown = name && *name ? name : "<anonymous>";
    size_t length = strlen(shown);
    size_t file_length = file ? strlen(file) : 0;
    char suffix[sizeof ":2147483647)"];
    char *digits = suffix + sizeof suffix;
    size_t path_length = 0;
    size_t before = 0;
    size_t after = 0;
    char *memory;
    struct vmtap_label_block_ *block;
    char *text;
    char *at;
    while (path && path[0] == '.' && path[1] == '/')
        path += 2;
    if (path && (!file || column > 0 || strcmp(path, file) != 0)) {
        path_length = strlen(path);
        before = sizeof(struct vmtap_label_place_);
        after = sizeof "2147483647:" + path_length + 1;
    }
    memory = (char *)malloc(before + sizeof *block + length + 1 +
                            (file ? 2 + file_length + sizeof suffix : 0) + after);
    errno = saved;
    if (!memory)
        return vmtap_label_unknown();
    block = (struct vmtap_label_block_ *)(void *)(memory + before);
    text = (char *)(block + 1);
    at = vmtap_label_append_(text, shown, length);
    if (file) {
        *--digits = ')';
        if (line > 0) {
            digits = vmtap_label_digits_(digits, line);
            *--digits = ':';
        }
        at = vmtap_label_append_(vmtap_label_append_(at, " (", 2), file, file_length);
        at = vmtap_label_append_(at, digits, (size_t)(suffix + sizeof suffix - digits));
    }
    *at = '\0';
    vmtap_label_finish_(id, text, (size_t)(at - text), before ? path : NULL, path_length, column);
    return text;
}

VMTAP_STATIC_ const char *vmtap_label_make_(uint64_t id, const char *name, const char *file,
                                            int line)
{
    return vmtap_label_make_at_(id, name, file, line, NULL, 0);
}

VMTAP_STATIC_ void vmtap_label_destroy_(const char *label)
{
    int saved = errno;
    if (label && vmtap_label_id(label) >= VMTAP_LABEL_FIRST_ID_)
        free((char *)vmtap_label_block_of_(label) -
             (vmtap_label_path(label) ? sizeof(struct vmtap_label_place_) : 0));
    errno = saved;
}

/* Keeps the engine's own object with a label, for its `locate` callback. Before the first call. */
VMTAP_STATIC_ void vmtap_label_set_function(const char *label, const void *function)
{
    if (VMTAP_LINKED && vmtap_label_id(label) >= VMTAP_LABEL_FIRST_ID_)
        vmtap_label_block_of_(label)->function = function;
}

/*
 * vmtap_label_new() makes `name (file:line)`; a NULL file or a line of 0 is left out. It never
 * fails: without memory it returns the unknown label. Free a label once no frame uses it.
 *
 * vmtap_label_new_at() makes the same text, and keeps beside it what tells the function from others
 * with that text: the whole path of its source, and its column, counted from 1, or 0. Code
 * that has no file takes a path such as `eval#HASH`.
 */
#if VMTAP_LINKED

/* Returns the first of `count` ids. */
VMTAP_API_ uint64_t vmtap_label_ids_(size_t count);
VMTAP_API_ const char *vmtap_label_new(const char *name, const char *file, int line);
VMTAP_API_ const char *vmtap_label_new_at(const char *name, const char *file, int line,
                                          const char *path, int column);
VMTAP_API_ void vmtap_label_free(const char *label);

#elif defined(VMTAP_DISABLE)

#define vmtap_label_ids_(count) 0

VMTAP_INLINE_ const char *vmtap_label_new(const char *name, const char *file, int line)
{
    (void)name, (void)file, (void)line;
    return vmtap_label_unknown();
}

VMTAP_INLINE_ const char *vmtap_label_new_at(const char *name, const char *file, int line,
                                             const char *path, int column)
{
    (void)path, (void)column;
    return vmtap_label_new(name, file, line);
}

VMTAP_INLINE_ void vmtap_label_free(const char *label)
{
    (void)label;
}

#else

VMTAP_DECLARED_PER_BINARY_ uint64_t vmtap_labels_made_;
VMTAP_PER_BINARY_ uint64_t vmtap_labels_made_ = 0;

VMTAP_STATIC_ uint64_t vmtap_label_ids_(size_t count)
{
    /* The page of the counter keeps two engines of one process from sharing ids. */
    uint64_t first = (VMTAP_ID(&vmtap_labels_made_) >> 12 << 36) + VMTAP_LABEL_FIRST_ID_;
    return first + __atomic_fetch_add(&vmtap_labels_made_, count, __ATOMIC_RELAXED);
}

VMTAP_STATIC_ const char *vmtap_label_new_at(const char *name, const char *file, int line,
                                             const char *path, int column)
{
    return vmtap_label_make_at_(vmtap_label_ids_(1), name, file, line, path, column);
}

VMTAP_STATIC_ const char *vmtap_label_new(const char *name, const char *file, int line)
{
    return vmtap_label_new_at(name, file, line, NULL, 0);
}

VMTAP_STATIC_ void vmtap_label_free(const char *label)
{
    vmtap_label_destroy_(label);
}

#endif

VMTAP_END_C_

#endif
