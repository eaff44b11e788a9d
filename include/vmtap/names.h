/*
 * Labels for C functions, by address: for an engine whose built-ins have no room for a label.
 *
 * A table starts as zeros, and belongs to one context. Its labels last until vmtap_names_free(),
 * even when a function is renamed, and are not for vmtap_label_free(). They are cut from large
 * blocks, as an engine makes hundreds for each context.
 */
#ifndef VMTAP_NAMES_H
#define VMTAP_NAMES_H

#include <vmtap/label.h>
#include <vmtap/walk.h>

VMTAP_BEGIN_C_

struct vmtap_name_ {
    uint64_t address; /* 0: the slot is free */
    const char *label;
};

struct vmtap_names {
    struct vmtap_name_ *slots_;
    uint32_t mask_, count_;
    void *block_; /* it begins with the address of the one before */
    char *next_, *end_;
    uint64_t id_;
};

#define VMTAP_NAME_SLOT_(address, mask) ((uint32_t)((address)*0x9e3779b97f4a7c15U >> 40) & (mask))

VMTAP_INLINE_ struct vmtap_name_ *vmtap_names_slot_(struct vmtap_name_ *slots, uint32_t mask,
                                                    uint64_t address)
{
    uint32_t slot = VMTAP_NAME_SLOT_(address, mask);
    while (VMTAP_UNLIKELY_(slots[slot].address != address) && slots[slot].address)
        slot = (slot + 1) & mask;
    return &slots[slot];
}

/* NULL if the function has no name yet. */
VMTAP_INLINE_ const char *vmtap_names_find(const struct vmtap_names *names, uint64_t address)
{
    return names->slots_ ? vmtap_names_slot_(names->slots_, names->mask_, address)->label : NULL;
}

/* The same for a walker, local or remote. Returns 0 if the table cannot be read. */
VMTAP_STATIC_ int vmtap_names_read(struct vmtap_walk *walk, const struct vmtap_names *names,
                                   uint64_t address, const char **label)
{
    struct vmtap_names copy;
    struct vmtap_name_ name = {0, NULL};
    uint32_t slot;
    if (!vmtap_walk_read(walk, &copy, names, sizeof copy))
        return 0;
    /* The budget of a remote walk ends a search of a table that is full of garbage. */
    for (slot = VMTAP_NAME_SLOT_(address, copy.mask_); copy.slots_;
         slot = (slot + 1) & copy.mask_) {
        if (!vmtap_walk_read(walk, &name, &copy.slots_[slot], sizeof name))
            return 0;
        if (name.address == address || !name.address)
            break;
    }
    *label = name.label;
    return 1;
}

VMTAP_STATIC_ __attribute__((cold)) int vmtap_names_grow_(struct vmtap_names *names)
{
    int saved = errno;
    uint32_t mask = names->slots_ ? names->mask_ * 2 + 1 : 255;
    struct vmtap_name_ *old = names->slots_;
    struct vmtap_name_ *slots = (struct vmtap_name_ *)calloc((size_t)mask + 1, sizeof *slots);
    uint32_t slot;
    errno = saved;
    if (!slots)
        return 0;
    for (slot = 0; old && slot <= names->mask_; slot++)
        if (old[slot].address)
            *vmtap_names_slot_(slots, mask, old[slot].address) = old[slot];
    names->slots_ = slots;
    names->mask_ = mask;
    free(old);
    return 1;
}

VMTAP_STATIC_ __attribute__((cold)) int vmtap_names_add_block_(struct vmtap_names *names,
                                                               size_t needed)
{
    int saved = errno;
    size_t bytes = 4000 + needed;
    char *block = (char *)malloc(bytes);
    errno = saved;
    if (!block)
        return 0;
    memcpy(block, &names->block_, sizeof names->block_);
    names->block_ = block;
    names->next_ = block + sizeof(uint64_t);
    names->end_ = block + bytes;
    names->id_ = vmtap_label_ids_(bytes / sizeof(struct vmtap_label_block_));
    return 1;
}

/*
 * Names or renames the function at `address`, which is not 0, and returns its label. `path` is
 * NULL, or tells it from others of that name, as in vmtap_label_new_at(). Without memory it returns
 * the unknown label, and the table is as before.
 */
VMTAP_STATIC_ const char *vmtap_names_set(struct vmtap_names *names, uint64_t address,
                                          const char *name, const char *path)
{
#ifdef VMTAP_DISABLE
    (void)names, (void)address, (void)name, (void)path;
    return vmtap_label_unknown();
#else
    const char *shown = name && *name ? name : "<anonymous>";
    size_t length = strlen(shown);
    size_t path_length = path ? strlen(path) : 0;
    size_t before = path ? sizeof(struct vmtap_label_place_) : 0;
    size_t bytes = before + sizeof(struct vmtap_label_block_) + length + 1 +
                   (path ? sizeof "0:" + path_length + 1 : 0);
    struct vmtap_name_ *slot;
    char *text;
    bytes = (bytes + 7) / 8 * 8;
    if ((names->count_ >= names->mask_ / 4 * 3 && !vmtap_names_grow_(names)) ||
        ((!names->next_ || (size_t)(names->end_ - names->next_) < bytes) &&
         !vmtap_names_add_block_(names, bytes)))
        return vmtap_label_unknown();
    text = names->next_ + before + sizeof(struct vmtap_label_block_);
    names->next_ += bytes;
    memcpy(text, shown, length + 1);
    vmtap_label_finish_(names->id_++, text, length, path, path_length, 0);
    slot = vmtap_names_slot_(names->slots_, names->mask_, address);
    names->count_ += !slot->address;
    slot->label = text;
    slot->address = address;
    return text;
#endif
}

/* Leaves the table empty. */
VMTAP_STATIC_ void vmtap_names_free(struct vmtap_names *names)
{
    void *block = names->block_;
    while (block) {
        void *before;
        memcpy(&before, block, sizeof before);
        free(block);
        block = before;
    }
    free(names->slots_);
    memset(names, 0, sizeof *names);
}

VMTAP_END_C_

#endif
