#include "runtime/sample/modules.h"

#include "runtime/os/alarm.h"

#ifdef VMT_SIGNALS

#include "format/heap.h"
#include "format/snapshot.h"
#include "runtime/os/proc.h"
#include "runtime/record/shared.h"

#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

enum { MAX_BUILD_ID = 64 };

struct module {
    struct module *next;
    uint64_t start, end, bias, from;
    bool seen, written;
    char build_id[MAX_BUILD_ID];
    size_t build_id_size;
    uint64_t name_hash;
    char path[];
};

static struct {
    struct module *first;
    unsigned long long loads, unloads; /* as the loader counts them */
    uint64_t looked_at;
    uint32_t block;
} known;

struct look {
    struct vmt_stream *stream;
    uint64_t now;
    bool begun, changed;
    bool replaced; /* there were loads and unloads, so an address may have had two owners */
};

static void find_build_id(struct module *module, const char *at, size_t size, size_t alignment)
{
    for (size_t offset = 0; offset + sizeof(ElfW(Nhdr)) <= size;) {
        ElfW(Nhdr) note;
        memcpy(&note, at + offset, sizeof note);
        size_t name = offset + sizeof note;
        size_t content = (name + note.n_namesz + alignment - 1) & ~(alignment - 1);
        offset = (content + note.n_descsz + alignment - 1) & ~(alignment - 1);
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU" &&
            note.n_descsz <= MAX_BUILD_ID && content + note.n_descsz <= size &&
            memcmp(at + name, "GNU", sizeof "GNU") == 0) {
            memcpy(module->build_id, at + content, note.n_descsz);
            module->build_id_size = note.n_descsz;
        }
    }
}

static void describe(struct module *module, const struct dl_phdr_info *info)
{
    const char *name = info->dlpi_name ? info->dlpi_name : "";
    *module = (struct module){.start = UINT64_MAX,
                              .bias = info->dlpi_addr,
                              .seen = true,
                              .name_hash = vmt_label_hash(VMT_KIND_TEXT, name, strlen(name))};
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
         part++) {
        uint64_t start = info->dlpi_addr + part->p_vaddr;
        if (part->p_type == PT_NOTE)
            find_build_id(module, (const char *)start, part->p_memsz, part->p_align == 8 ? 8 : 4);
        if (part->p_type == PT_LOAD && start < module->start)
            module->start = start;
        if (part->p_type == PT_LOAD && start + part->p_memsz > module->end)
            module->end = start + part->p_memsz;
    }
}

static const char *path_of(const struct module *module, const char *name, char path[PATH_MAX])
{
    if (module->start == getauxval(AT_SYSINFO_EHDR))
        return VMT_VDSO;
    /* The program has no name here, and /proc/self/exe is the loader if that was run by hand. */
    if (!name || !*name)
        return vmt_path_of_mapping(module->start, path, PATH_MAX) ? path : "";
    return realpath(name, path) ? path : name;
}

static int visit(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct look *look = data;
    if (!look->begun) {
        bool loaded = info->dlpi_adds != known.loads, unloaded = info->dlpi_subs != known.unloads;
        look->begun = true;
        look->changed = loaded || unloaded || !known.looked_at;
        look->replaced = loaded && unloaded && known.looked_at;
        known.loads = info->dlpi_adds;
        known.unloads = info->dlpi_subs;
    }
    if (!look->changed)
        return 1;
    struct module found;
    describe(&found, info);
    for (struct module *module = known.first; module; module = module->next) {
        if (module->start == found.start && module->name_hash == found.name_hash &&
            memcmp(module->build_id, found.build_id, MAX_BUILD_ID) == 0) {
            module->seen = true;
            return 0;
        }
    }
    char buffer[PATH_MAX];
    const char *path = path_of(&found, info->dlpi_name, buffer);
    struct module *module = vmt_heap_new(sizeof *module + strlen(path) + 1);
    if (!module)
        return 0;
    *module = found;
    memcpy(module->path, path, strlen(path) + 1);
    module->from = look->replaced ? look->now : known.looked_at;
    module->next = known.first;
    known.first = module;
    return 0;
}

static bool write_module(const struct module *module, const struct look *look)
{
    struct vmt_record record = {
        .type = VMT_MODULE,
        .time = look->now,
        .as.module = {module->start, module->end, module->bias, module->from, {module->path}},
        .text = module->build_id,
        .count = module->build_id_size};
    return vmt_stream_put(look->stream, &record, NULL);
}

static void remove_unseen(const struct look *look)
{
    for (struct module **at = &known.first; *at;) {
        struct module *module = *at;
        if (module->seen) {
            module->seen = false;
            at = &module->next;
            continue;
        }
        module->end = 0;
        module->from = look->replaced ? known.looked_at : look->now;
        write_module(module, look);
        *at = module->next;
        vmt_heap_free(module);
    }
}

void vmt_modules_record(struct vmt_spool *spool)
{
    struct look look = {.stream = vmt_shared_stream(spool), .now = vmt_now()};
    if (!look.stream)
        return;
    dl_iterate_phdr(visit, &look);
    if (look.changed)
        remove_unseen(&look);
    known.looked_at = look.now;

    /* A flight recorder, or the next file of a rotation, is sure only of a stream's newest block.
     */
    bool again = known.block != look.stream->serial;
    known.block = look.stream->serial;
    for (struct module *module = known.first; module; module = module->next)
        if (again || !module->written)
            module->written = write_module(module, &look);
}

void vmt_modules_forget(void)
{
    while (known.first) {
        struct module *next = known.first->next;
        vmt_heap_free(known.first);
        known.first = next;
    }
    known.looked_at = 0;
}

#endif
