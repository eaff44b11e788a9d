#include "runtime/record/code.h"

#include "runtime/record/perf_map.h"

#include <stdlib.h>

struct piece {
    struct piece *next;
    uint64_t address, bytes;
    pid_t mapped_by; /* the process whose perf map has it */
    char label[];
};

/* Chained by address, with at most one piece for each bucket on average. */
struct vmt_code {
    size_t buckets, count; /* `buckets` is a power of two */
    struct piece *bucket[];
};

static void emit(struct vmt_emitter *emitter, enum vmt_type type, uint64_t address, uint64_t bytes,
                 const char *label)
{
    vmt_emit(emitter, &(struct vmt_record){.type = type, .as.code = {address, bytes, {label}}},
             false);
}

static struct piece **bucket_of(struct vmt_code *code, uint64_t address)
{
    return &code->bucket[(address * 0x9e3779b97f4a7c15U >> 32) & (code->buckets - 1)];
}

static void insert(struct vmt_code *code, struct piece *piece)
{
    struct piece **bucket = bucket_of(code, piece->address);
    piece->next = *bucket;
    *bucket = piece;
    code->count++;
}

static bool make_room(struct vmt_code **place)
{
    struct vmt_code *old = *place;
    if (old && old->count < old->buckets)
        return true;
    size_t buckets = old ? old->buckets * 4 : 16;
    struct vmt_code *code = calloc(1, sizeof *code + buckets * sizeof(struct piece *));
    if (!code)
        return old != NULL;
    code->buckets = buckets;
    for (size_t index = 0; old && index < old->buckets; index++) {
        for (struct piece *piece = old->bucket[index], *next; piece; piece = next) {
            next = piece->next;
            insert(code, piece);
        }
    }
    free(old);
    *place = code;
    return true;
}

static void remove_piece(struct vmt_code *code, uint64_t address)
{
    for (struct piece **at = code ? bucket_of(code, address) : NULL; at && *at; at = &(*at)->next) {
        struct piece *piece = *at;
        if (piece->address == address) {
            *at = piece->next;
            code->count--;
            free(piece);
            return;
        }
    }
}

void vmt_code_load(struct vmt_code **code, struct vmt_emitter *emitter, uint64_t address,
                   uint64_t bytes, const char *label, bool for_perf)
{
    size_t length = vmt_text_length(label);
    emit(emitter, VMT_CODE_LOAD, address, bytes, label);
    remove_piece(*code, address);
    struct piece *piece = make_room(code) ? calloc(1, sizeof *piece + length + 1) : NULL;
    if (!piece)
        return;
    piece->address = address;
    piece->bytes = bytes;
    if (length)
        memcpy(piece->label, label, length);
    insert(*code, piece);
    if (for_perf)
        vmt_perf_map_add(&piece->mapped_by, address, bytes, piece->label);
}

void vmt_code_unload(struct vmt_code *code, struct vmt_emitter *emitter, uint64_t address,
                     uint64_t bytes, const char *label)
{
    emit(emitter, VMT_CODE_UNLOAD, address, bytes, label);
    remove_piece(code, address);
}

void vmt_code_replay(struct vmt_code *code, struct vmt_emitter *emitter, bool for_perf)
{
    for (size_t index = 0; code && index < code->buckets; index++) {
        for (struct piece *piece = code->bucket[index]; piece; piece = piece->next) {
            emit(emitter, VMT_CODE_LOAD, piece->address, piece->bytes, piece->label);
            if (for_perf)
                vmt_perf_map_add(&piece->mapped_by, piece->address, piece->bytes, piece->label);
        }
    }
}

void vmt_code_free(struct vmt_code *code)
{
    for (size_t index = 0; code && index < code->buckets; index++)
        while (code->bucket[index])
            remove_piece(code, code->bucket[index]->address);
    free(code);
}
