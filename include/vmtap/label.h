/*
 * Labels: the names of functions, made once at compile time and passed to events by address.
 *
 * A label is NUL-terminated text. The 8 bytes before it hold an id that is never reused.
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

/* Ids below this belong to constant labels, which are never freed. */
#define VMTAP_LABEL_FIRST_ID_ 16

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

/* Not inlined, or gcc warns of the shortening of labels that it can see are short. */
static VMTAP_OPAQUE_ const char *vmtap_label_make_(uint64_t id, const char *name, const char *file,
                                                   int line)
{
    int saved = errno;
    const char *shown = name && *name ? name : "<anonymous>";
    size_t length = strlen(shown);
    size_t file_length = file ? strlen(file) : 0;
    char suffix[sizeof ":2147483647)"];
    char *digits = suffix + sizeof suffix;
    struct vmtap_label_block_ *block = (struct vmtap_label_block_ *)malloc(
        sizeof *block + length + 1 + (file ? 2 + file_length + sizeof suffix : 0));
    struct vmtap_label_head_ *head;
    char *text;
    char *at;
    errno = saved;
    if (!block)
        return vmtap_label_unknown();
    block->function = NULL;
    head = &block->head;
    text = (char *)(head + 1);
    at = vmtap_label_append_(text, shown, length);
    if (file) {
        *--digits = ')';
        for (; line > 0; line /= 10) {
            *--digits = (char)('0' + line % 10);
            if (line < 10)
                *--digits = ':';
        }
        at = vmtap_label_append_(vmtap_label_append_(at, " (", 2), file, file_length);
        at = vmtap_label_append_(at, digits, (size_t)(suffix + sizeof suffix - digits));
    }
    *at = '\0';
    length = (size_t)(at - text);
    head->length =
        (uint32_t)(length > VMTAP_LABEL_MAX ? vmtap_label_shorten_(text, length) : length);
    head->kind = 0;
    head->id = id;
    return text;
}

VMTAP_STATIC_ void vmtap_label_destroy_(const char *label)
{
    int saved = errno;
    if (label && vmtap_label_id(label) >= VMTAP_LABEL_FIRST_ID_)
        free(vmtap_label_block_of_(label));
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
 */
#if VMTAP_LINKED

VMTAP_API_ const char *vmtap_label_new(const char *name, const char *file, int line);
VMTAP_API_ void vmtap_label_free(const char *label);

#elif defined(VMTAP_DISABLE)

VMTAP_INLINE_ const char *vmtap_label_new(const char *name, const char *file, int line)
{
    (void)name, (void)file, (void)line;
    return vmtap_label_unknown();
}

VMTAP_INLINE_ void vmtap_label_free(const char *label)
{
    (void)label;
}

#else

VMTAP_DECLARED_PER_BINARY_ uint64_t vmtap_labels_made_;
VMTAP_PER_BINARY_ uint64_t vmtap_labels_made_ = 0;

VMTAP_STATIC_ const char *vmtap_label_new(const char *name, const char *file, int line)
{
    /* The page of the counter keeps two engines of one process from sharing ids. */
    uint64_t first = (VMTAP_ID(&vmtap_labels_made_) >> 12 << 36) + VMTAP_LABEL_FIRST_ID_;
    uint64_t id = first + __atomic_fetch_add(&vmtap_labels_made_, 1, __ATOMIC_RELAXED);
    return vmtap_label_make_(id, name, file, line);
}

VMTAP_STATIC_ void vmtap_label_free(const char *label)
{
    vmtap_label_destroy_(label);
}

#endif

VMTAP_END_C_

#endif
