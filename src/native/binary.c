#include "native/binary.h"

#include "base/message.h"
#include "format/snapshot.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef HAVE_LIBIBERTY_DEMANGLE_H
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#endif

struct vmt_binary {
    struct vmt_binaries *set;
    Dwfl *session;
    Dwfl_Module *module;
    struct vmt_index addresses;
    struct vmt_address nameless; /* its label is set once the file has been tried */
    size_t build_id_size;
    char path[]; /* then a NUL and the build id */
};

struct vmt_binary *vmt_binary_get(struct vmt_binaries *binaries, const char *path,
                                  const void *build_id, size_t build_id_size)
{
    size_t path_size = strlen(path) + 1;
    uint64_t key = vmt_label_hash(VMT_KIND_TEXT, path, path_size) +
                   vmt_label_hash(VMT_KIND_NATIVE, build_id, build_id_size);
    struct vmt_binary *binary = vmt_index_get(&binaries->table, key);
    if (binary)
        return binary;
    binary = vmt_index_add(&binaries->table, key, sizeof *binary + path_size + build_id_size);
    binary->set = binaries;
    binary->build_id_size = build_id_size;
    memcpy(binary->path, path, path_size);
    memcpy(binary->path + path_size, build_id, build_id_size);
    return binary;
}

/* The kernel's library has no file. This process has the same one, if the build ids agree. */
static int open_vdso(void)
{
    const ElfW(Ehdr) *image = (const ElfW(Ehdr) *)getauxval(AT_SYSINFO_EHDR);
    errno = ENOENT;
    int fd = image ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    if (fd >= 0 && write(fd, image, image->e_shoff + image->e_shnum * sizeof(ElfW(Shdr))) < 0) {
        close(fd);
        return -1;
    }
    return fd;
}

static const char *check_identity(const struct vmt_binary *binary, const struct stat *status)
{
    const unsigned char *bits;
    GElf_Addr address;
    int size = dwfl_module_build_id(binary->module, &bits, &address);
    if (size <= 0 && binary->build_id_size == 0)
        return (uint64_t)status->st_ctim.tv_sec * 1000000000 + (uint64_t)status->st_ctim.tv_nsec >
                       binary->set->recorded_at
                   ? "it has no build id, and has changed since the recording began"
                   : NULL;
    if ((size_t)size != binary->build_id_size ||
        memcmp(bits, binary->path + strlen(binary->path) + 1, binary->build_id_size) != 0)
        return "its build id is not the recorded one";
    return NULL;
}

/* Returns what is wrong, or NULL. */
static const char *open_binary(struct vmt_binary *binary)
{
    static const Dwfl_Callbacks callbacks = {
        .find_elf = dwfl_build_id_find_elf,
        .find_debuginfo = dwfl_standard_find_debuginfo,
        .section_address = dwfl_offline_section_address,
    };
    static const Dwfl_Callbacks by_build_id = {
        .find_elf = dwfl_build_id_find_elf,
        .find_debuginfo = dwfl_build_id_find_debuginfo,
        .section_address = dwfl_offline_section_address,
    };
    const struct vmt_opener *opener = binary->set->opener;
    struct stat status;
    bool vdso = !strcmp(binary->path, VMT_VDSO);
    if (!vdso && !opener && stat(binary->path, &status) == 0 && !S_ISREG(status.st_mode))
        return "it is not a regular file";
    int fd = vdso     ? open_vdso()
             : opener ? opener->open(opener->data, binary->path)
                      : open(binary->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return strerror(errno);
    binary->session =
        fstat(fd, &status) == 0 ? dwfl_begin(opener ? &by_build_id : &callbacks) : NULL;
    if (binary->session)
        binary->module = dwfl_report_elf(binary->session, binary->path, binary->path, fd, 0, true);
    if (!binary->module) {
        close(fd);
        return dwfl_errmsg(-1);
    }
    dwfl_report_end(binary->session, NULL, NULL);
    return check_identity(binary, &status);
}

static void try_binary(struct vmt_binary *binary)
{
    const char *slash = strrchr(binary->path, '/');
    binary->nameless.label =
        vmt_names_native(binary->set->names, "[", slash ? slash + 1 : binary->path, "]");
    const char *problem = open_binary(binary);
    if (problem) {
        binary->module = NULL;
        vmt_note("cannot use %s: %s. Its frames have no names, and their stacks are cut",
                 binary->path, problem);
    }
}

/* Drops a symbol's version, and the ending of a compiler's copy: `.cold`, `.isra.0`, `.part.0`. */
static const char *label_of_symbol(struct vmt_names *names, const char *symbol)
{
    static const char *const endings[] = {"@",          ".cold",      ".isra.", ".part.",
                                          ".constprop", ".lto_priv.", ".llvm.", ".localalias"};
    char name[VMT_MAX_TEXT];
    snprintf(name, sizeof name, "%s", symbol);
    for (size_t at = 0; at < sizeof endings / sizeof *endings; at++) {
        char *ending = strstr(name, endings[at]);
        if (ending && ending != name)
            *ending = '\0';
    }
    char *demangled = NULL;
#ifdef HAVE_LIBIBERTY_DEMANGLE_H
    if (name[0] == '_')
        demangled = cplus_demangle(name, DMGL_AUTO);
#endif
    const char *label = vmt_names_native(names, "", demangled ? demangled : name, "");
    free(demangled);
    return label;
}

static Dwarf_Frame *find_rules(Dwfl_Module *module, uint64_t address)
{
    Dwarf_Addr bias;
    Dwarf_Frame *rules;
    Dwarf_CFI *table = dwfl_module_eh_cfi(module, &bias);
    if (table && dwarf_cfi_addrframe(table, address - bias, &rules) == 0)
        return rules;
    table = dwfl_module_dwarf_cfi(module, &bias);
    return table && dwarf_cfi_addrframe(table, address - bias, &rules) == 0 ? rules : NULL;
}

/* Whether the address is in the linker's jumps to other libraries. */
static bool is_stub(Dwfl_Module *module, Dwarf_Addr address)
{
    Dwarf_Addr bias;
    GElf_Shdr header;
    size_t names;
    Elf *file = dwfl_module_getelf(module, &bias);
    Elf_Scn *section = dwfl_module_address_section(module, &address, &bias);
    const char *name =
        section && gelf_getshdr(section, &header) && elf_getshdrstrndx(file, &names) == 0
            ? elf_strptr(file, names, header.sh_name)
            : NULL;
    return name && !strncmp(name, ".plt", strlen(".plt"));
}

static void describe(const struct vmt_binary *binary, uint64_t address, struct vmt_address *site)
{
    GElf_Off offset;
    GElf_Sym symbol;
    const char *name =
        dwfl_module_addrinfo(binary->module, address, &offset, &symbol, NULL, NULL, NULL);
    /* In a stripped file, the nearest symbol is some other function's. */
    site->named = name && *name && offset < symbol.st_size;
    site->label = site->named ? label_of_symbol(binary->set->names, name) : binary->nameless.label;
    if (!site->named && is_stub(binary->module, address))
        site->label = vmt_names_native(binary->set->names, "[plt]", "", "");
    site->rules = find_rules(binary->module, address);
    for (int number = 0; site->rules && number < VMT_MAX_REGISTERS; number++) {
        Dwarf_Op room[3], *steps;
        size_t count;
        if (dwarf_frame_register(site->rules, number, room, &steps, &count) != 0 || count > 0)
            site->saved |= UINT64_C(1) << number;
    }
}

struct vmt_address *vmt_binary_address(struct vmt_binary *binary, uint64_t address)
{
    if (!binary->nameless.label)
        try_binary(binary);
    if (!binary->module)
        return &binary->nameless;
    struct vmt_address *known = vmt_index_get(&binary->addresses, address);
    if (!known) {
        known = vmt_index_add(&binary->addresses, address, sizeof *known);
        describe(binary, address, known);
    }
    return known;
}

void vmt_binaries_clear(struct vmt_binaries *binaries)
{
    for (size_t at = 0; at < binaries->table.count; at++) {
        struct vmt_binary *binary = binaries->table.at[at].item;
        for (size_t place = 0; place < binary->addresses.count; place++)
            free(((struct vmt_address *)binary->addresses.at[place].item)->rules);
        vmt_index_clear(&binary->addresses);
        dwfl_end(binary->session);
    }
    vmt_index_clear(&binaries->table);
}
