#include "attach/core.h"

#include "base/message.h"
#include "base/text.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static const struct vmt_extent *find(const vmt_extents *extents, uint64_t address)
{
    size_t low = 0;
    size_t high = extents->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (extents->at[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address < extents->at[low - 1].end ? &extents->at[low - 1] : NULL;
}

bool vmt_core_read(const struct vmt_core *core, void *to, uint64_t from, size_t size)
{
    for (char *at = to; size > 0;) {
        const struct vmt_extent *extent = find(&core->dumped, from);
        if (!extent && !(extent = find(&core->mapped, from)))
            return false;
        size_t part = extent->end - from < size ? (size_t)(extent->end - from) : size;
        off_t offset = (off_t)(extent->offset + (from - extent->start));
        if (pread(extent->descriptor, at, part, offset) != (ssize_t)part)
            return false;
        at += part;
        from += part;
        size -= part;
    }
    return true;
}

void vmt_core_free(struct vmt_core *core)
{
    if (!core)
        return;
    for (size_t at = 0; at < core->descriptors.count; at++)
        close(core->descriptors.at[at]);
    free(core->descriptors.at);
    free(core->dumped.at);
    free(core->mapped.at);
    free(core->gap);
    free(core);
}

#if defined(VMT_LINUX) && defined(VMT_LIBELF)

#include <fcntl.h>
#include <gelf.h>
#include <sys/fsuid.h>
#include <sys/procfs.h>
#include <sys/stat.h>

enum { MAX_BINARIES = 512, PAGE = 4096 };

/* What is known of the file while it is being opened. */
struct dump {
    struct vmt_core *core;
    struct stat about;
    uid_t user;
    gid_t group;
    vmt_extents writable; /* whether dumped or not */
    const char *files;    /* the note NT_FILE */
    size_t files_size;
};

/* Opening a device or a FIFO could block, or have an effect, so it is only looked at first. */
static int open_regular(const char *path, struct stat *about)
{
    int descriptor = -1;
    int place = open(path, O_PATH | O_CLOEXEC);
    if (place < 0)
        return -1;
    int error = ENOEXEC;
    if (fstat(place, about) == 0 && S_ISREG(about->st_mode)) {
        char *again = vmt_format("/proc/self/fd/%d", place);
        descriptor = open(again, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        error = errno;
        free(again);
    }
    close(place);
    errno = error;
    return descriptor;
}

/* With the rights of the core's owner; or if that is root, of the user that the core names. */
static int open_binary(const struct dump *dump, const char *path)
{
    struct stat about;
    bool owned = dump->about.st_uid != 0;
    uid_t user = owned ? dump->about.st_uid : dump->user;
    bool lowered = geteuid() == 0 && user != 0;
    if (lowered) {
        setfsgid(owned ? dump->about.st_gid : dump->group);
        setfsuid(user);
    }
    int descriptor = open_regular(path, &about);
    if (lowered) {
        setfsuid(0);
        setfsgid(getegid());
    }
    return descriptor;
}

static int by_start(const void *one, const void *other)
{
    const struct vmt_extent *left = one;
    const struct vmt_extent *right = other;
    return (left->start > right->start) - (left->start < right->start);
}

static void sort(vmt_extents *extents)
{
    if (extents->count)
        qsort(extents->at, extents->count, sizeof *extents->at, by_start);
}

static void note_gap(struct vmt_core *core, char *gap)
{
    if (core->gap)
        free(gap);
    else
        core->gap = gap;
}

/* A core keeps the first page of each binary, which holds its build id. -1: it is no binary. */
static int open_same_binary(const struct dump *dump, const char *path, uint64_t start)
{
    struct vmt_core *core = dump->core;
    char dumped[PAGE];
    char page[PAGE] = "";
    if (core->descriptors.count > MAX_BINARIES || !vmt_core_read(core, dumped, start, PAGE) ||
        memcmp(dumped, ELFMAG, SELFMAG) != 0)
        return -1;
    int descriptor = open_binary(dump, path);
    if (descriptor >= 0 && pread(descriptor, page, PAGE, 0) > 0 && !memcmp(page, dumped, PAGE))
        return *VMT_APPEND(core->descriptors) = descriptor;
    note_gap(core, vmt_format(descriptor < 0 ? "%s cannot be opened" : "%s has changed", path));
    if (descriptor >= 0)
        close(descriptor);
    return -1;
}

/* The note is a count and a page size, three words for each mapping, and then their paths. */
static void add_binaries(const struct dump *dump)
{
    struct vmt_core *core = dump->core;
    vmt_extents mapped = {0};
    unsigned long head[2];
    unsigned long range[3];
    if (dump->files_size < sizeof head)
        return;
    memcpy(head, dump->files, sizeof head);
    if (head[0] > (dump->files_size - sizeof head) / sizeof range)
        return;
    const char *end = dump->files + dump->files_size;
    const char *path = dump->files + sizeof head + head[0] * sizeof range;
    const char *open_path = "";
    int descriptor = -1;
    for (size_t at = 0; at < head[0] && memchr(path, '\0', (size_t)(end - path)); at++) {
        memcpy(range, dump->files + sizeof head + at * sizeof range, sizeof range);
        if (strcmp(path, open_path) != 0)
            descriptor = range[2] ? -1 : open_same_binary(dump, path, range[0]);
        struct vmt_extent *data = (struct vmt_extent *)find(&core->dumped, range[0]);
        /* What the program could write is not what the binary has. */
        if (find(&dump->writable, range[0])) {
            if (data)
                data->is_data = true;
        } else if (descriptor >= 0) {
            *VMT_APPEND(mapped) =
                (struct vmt_extent){range[0], range[1], range[2] * head[1], descriptor, false};
        }
        open_path = path;
        path += strlen(path) + 1;
    }
    sort(&mapped);
    core->mapped = mapped;
}

static void read_notes(struct dump *dump, Elf_Data *data)
{
    GElf_Nhdr note;
    size_t owner;
    size_t body;
    for (size_t at = 0; data && (at = gelf_getnote(data, at, &note, &owner, &body));) {
        const char *bytes = (const char *)data->d_buf + body;
        struct elf_prpsinfo process;
        if (note.n_type == NT_FILE) {
            dump->files = bytes;
            dump->files_size = note.n_descsz;
        } else if (note.n_type == NT_PRPSINFO && note.n_descsz == sizeof process) {
            memcpy(&process, bytes, sizeof process);
            dump->core->pid = process.pr_pid;
            dump->user = process.pr_uid;
            dump->group = process.pr_gid;
        }
    }
}

static void add_segment(struct dump *dump, const GElf_Phdr *segment)
{
    struct vmt_core *core = dump->core;
    uint64_t size = (uint64_t)dump->about.st_size;
    uint64_t left = segment->p_offset < size ? size - segment->p_offset : 0;
    struct vmt_extent extent = {segment->p_vaddr, segment->p_vaddr + segment->p_memsz,
                                segment->p_offset, core->descriptors.at[0], false};
    if (segment->p_flags & PF_W)
        *VMT_APPEND(dump->writable) = extent;
    if (segment->p_filesz > left)
        note_gap(core, vmt_format("the core is cut short, as by `ulimit -c` or a full disk"));
    extent.end = extent.start + (segment->p_filesz < left ? segment->p_filesz : left);
    if (extent.end > extent.start)
        *VMT_APPEND(core->dumped) = extent;
}

/* Returns what is wrong with it, or NULL. */
static const char *read_segments(struct dump *dump, Elf *elf)
{
    GElf_Ehdr header;
    GElf_Phdr segment;
    bool has_notes = false;
    if (!elf || elf_kind(elf) != ELF_K_ELF)
        return "is not a core file; if it is compressed, unpack it first";
    if (!gelf_getehdr(elf, &header) || header.e_type != ET_CORE)
        return "is an ELF file, but not a core file";
    if (header.e_ident[EI_CLASS] != (sizeof(void *) == 8 ? ELFCLASS64 : ELFCLASS32) ||
        header.e_ident[EI_DATA] != (BYTE_ORDER == LITTLE_ENDIAN ? ELFDATA2LSB : ELFDATA2MSB))
        return "is from another kind of machine";
    for (int at = 0; gelf_getphdr(elf, at, &segment); at++) {
        if (segment.p_type == PT_LOAD) {
            add_segment(dump, &segment);
        } else if (segment.p_type == PT_NOTE && !has_notes) {
            has_notes = true;
            read_notes(dump, elf_getdata_rawchunk(elf, (int64_t)segment.p_offset, segment.p_filesz,
                                                  ELF_T_NHDR));
        }
    }
    if (!dump->files)
        return "lacks its list of mapped files; it may be cut short";
    sort(&dump->core->dumped);
    sort(&dump->writable);
    add_binaries(dump);
    return NULL;
}

struct vmt_core *vmt_core_open(const char *path)
{
    struct dump dump = {0};
    int descriptor = open_regular(path, &dump.about);
    if (descriptor < 0) {
        vmt_error("cannot read %s: %s", path,
                  errno == ENOEXEC ? "it is not a regular file" : strerror(errno));
        return NULL;
    }
    dump.core = vmt_allocate(1, sizeof *dump.core);
    *VMT_APPEND(dump.core->descriptors) = descriptor;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);
    const char *wrong = read_segments(&dump, elf);
    elf_end(elf);
    free(dump.writable.at);
    if (!wrong)
        return dump.core;
    vmt_error("%s %s", path, wrong);
    vmt_core_free(dump.core);
    return NULL;
}

#else

struct vmt_core *vmt_core_open(const char *path)
{
    vmt_error("this build cannot read %s: that takes Linux, and libelf when vmtap is configured",
              path);
    return NULL;
}

#endif
