#include "runtime/record/code.h"

#include "runtime/record/emitter.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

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

static atomic_bool perf_map;

void vmt_code_enable_perf_map(void)
{
    perf_map = true;
}

/* The name is fixed by perf and lies in a shared folder, so only a file of our own is written. */
static void map_for_perf(const vmt_state *state, struct piece *piece)
{
    char text[64 + VMTAP_LABEL_MAX];
    struct stat file;
    if (!perf_map || state->forbidden || piece->mapped_by == getpid())
        return;
    piece->mapped_by = getpid();
    snprintf(text, sizeof text, "/tmp/perf-%ld.map", (long)piece->mapped_by);
    int fd = open(text, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    int length = snprintf(text, sizeof text, "%" PRIx64 " %" PRIx64 " %.*s\n", piece->address,
                          piece->bytes, VMTAP_LABEL_MAX, piece->label);
    for (int at = 0; at < length - 1; at++)
        if ((unsigned char)text[at] < ' ')
            text[at] = '?';
    if (fd < 0 || fstat(fd, &file) != 0 || !S_ISREG(file.st_mode) || file.st_uid != geteuid() ||
        file.st_nlink != 1 || write(fd, text, (size_t)length) != length)
        vmt_log("cannot write /tmp/perf-%ld.map", (long)piece->mapped_by);
    if (fd >= 0)
        close(fd);
}

static void emit(vmt_state *state, enum vmt_type type, uint64_t address, uint64_t bytes,
                 const char *label)
{
    vmt_emit(state, &(struct vmt_record){.type = type, .as.code = {address, bytes, {label}}},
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

static bool make_room(vmt_state *state)
{
    struct vmt_code *old = state->code;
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
    state->code = code;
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

void vmt_code_load(vmt_state *state, uint64_t address, uint64_t bytes, const char *label)
{
    size_t length = vmt_text_length(label);
    emit(state, VMT_CODE_LOAD, address, bytes, label);
    remove_piece(state->code, address);
    struct piece *piece = make_room(state) ? calloc(1, sizeof *piece + length + 1) : NULL;
    if (!piece)
        return;
    piece->address = address;
    piece->bytes = bytes;
    if (length)
        memcpy(piece->label, label, length);
    insert(state->code, piece);
    map_for_perf(state, piece);
}

void vmt_code_unload(vmt_state *state, uint64_t address, uint64_t bytes, const char *label)
{
    emit(state, VMT_CODE_UNLOAD, address, bytes, label);
    remove_piece(state->code, address);
}

void vmt_code_replay(vmt_state *state)
{
    for (size_t index = 0; state->code && index < state->code->buckets; index++) {
        for (struct piece *piece = state->code->bucket[index]; piece; piece = piece->next) {
            emit(state, VMT_CODE_LOAD, piece->address, piece->bytes, piece->label);
            map_for_perf(state, piece);
        }
    }
}

void vmt_code_free(vmt_state *state)
{
    for (size_t index = 0; state->code && index < state->code->buckets; index++)
        while (state->code->bucket[index])
            remove_piece(state->code, state->code->bucket[index]->address);
    free(state->code);
}
