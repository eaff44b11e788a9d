#include "attach/probes.h"

#include "base/memory.h"

#include <errno.h>
#include <string.h>

static void free_file(struct vmt_probe_file *file)
{
    for (size_t at = 0; at < file->site_count; at++)
        free(file->sites[at].provider);
    free(file->sites);
    free(file->path);
    free(file->name);
}

void vmt_probe_files_free(struct vmt_probe_files *found)
{
    for (size_t at = 0; at < found->count; at++)
        free_file(&found->files[at]);
    free(found->files);
    *found = (struct vmt_probe_files){0};
}

size_t vmt_probe_sites(const struct vmt_probe_file *file, const char *name)
{
    size_t count = 0;
    for (size_t at = 0; at < file->site_count; at++)
        count += !strcmp(file->sites[at].name, name);
    return count;
}

#ifdef VMT_LIBELF

#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NOTE_STAPSDT = 3 };

static uint64_t read_address(const unsigned char *bytes, size_t size, bool big_endian)
{
    uint64_t value = 0;
    for (size_t at = 0; at < size; at++)
        value = value << 8 | bytes[big_endian ? at : size - 1 - at];
    return value;
}

/* A note holds three addresses (the site, .stapsdt.base, the semaphore), then three strings. */
static void add_site(struct vmt_probe_file *file, const GElf_Ehdr *header,
                     const unsigned char *note, size_t size, const char *provider)
{
    size_t word = header->e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
    bool big_endian = header->e_ident[EI_DATA] == ELFDATA2MSB;
    if (size <= 3 * word)
        return;
    size_t text_size = size - 3 * word;
    /* Three spare NULs end the strings of a note that was cut short. */
    char *text = memcpy(vmt_allocate(text_size + 3, 1), note + 3 * word, text_size);
    if (provider && strcmp(text, provider) != 0) {
        free(text);
        return;
    }
    char *name = text + strlen(text) + 1;
    file->sites =
        vmt_reserve(file->sites, &file->site_room, file->site_count + 1, sizeof *file->sites);
    file->sites[file->site_count++] = (struct vmt_site){
        .provider = text,
        .name = name,
        .operands = name + strlen(name) + 1,
        .address = read_address(note, word, big_endian),
        .semaphore = read_address(note + 2 * word, word, big_endian),
    };
}

static int read_notes(Elf *elf, const char *provider, struct vmt_probe_file *file)
{
    GElf_Ehdr header;
    if (!elf || elf_kind(elf) != ELF_K_ELF || !gelf_getehdr(elf, &header))
        return -ENOEXEC;
    GElf_Phdr segment;
    for (int at = 0; gelf_getphdr(elf, at, &segment); at++) {
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X)) {
            file->code_shift = segment.p_vaddr - segment.p_offset;
            break;
        }
    }
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr about;
        if (!gelf_getshdr(section, &about) || about.sh_type != SHT_NOTE)
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Nhdr note;
        size_t owner;
        size_t body;
        for (size_t at = 0; data && (at = gelf_getnote(data, at, &note, &owner, &body));) {
            const unsigned char *bytes = data->d_buf;
            if (note.n_type == NOTE_STAPSDT && note.n_namesz == sizeof "stapsdt" &&
                memcmp(bytes + owner, "stapsdt", sizeof "stapsdt") == 0)
                add_site(file, &header, bytes + body, note.n_descsz, provider);
        }
    }
    return 0;
}

static int read_file(const char *path, const char *provider, struct vmt_probe_file *file)
{
    struct stat about;
    /* Opening a device or a FIFO could block, or have an effect. */
    if (stat(path, &about) != 0)
        return -errno;
    if (!S_ISREG(about.st_mode))
        return S_ISDIR(about.st_mode) ? -EISDIR : -ENOEXEC;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return -errno;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);
    int error = read_notes(elf, provider, file);
    elf_end(elf);
    close(descriptor);
    return error;
}

int vmt_probes_of_file(const char *path, const char *provider, struct vmt_probe_files *found)
{
    struct vmt_probe_file file = {0};
    int error = read_file(path, provider, &file);
    if (file.site_count == 0)
        return error;
    file.path = vmt_copy_text(path, strlen(path));
    file.name = vmt_copy_text(path, strlen(path));
    found->files = vmt_reserve(found->files, &found->room, found->count + 1, sizeof file);
    found->files[found->count++] = file;
    return 0;
}

#else

int vmt_probes_of_file(const char *path, const char *provider, struct vmt_probe_files *found)
{
    (void)path, (void)provider, (void)found;
    return -ENOTSUP;
}

#endif
