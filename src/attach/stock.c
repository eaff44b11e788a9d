#include "attach/stock.h"

#include "attach/probes.h"
#include "base/child.h"
#include "base/memory.h"
#include "base/paths.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PIECE = 1 << 16, OVERLAP = 32, MOST_BYTES = 256 << 20 };

static bool begins(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

/* The offset of the digit that follows `start` in `text`, or 0. */
static size_t digit_after(const char *text, const char *start)
{
    size_t length = strlen(start);
    return begins(text, start) && isdigit((unsigned char)text[length]) ? length : 0;
}

/* An engine holds its banner, or at least its _VERSION. LuaJIT's _VERSION is "Lua 5.1". */
static void read_banner(const char *text, struct vmt_stock *stock)
{
    size_t minor = digit_after(text, "Lua 5.");
    size_t jit = digit_after(text, "LuaJIT 2.");
    if (jit && text[jit + 1] == '.')
        *stock = (struct vmt_stock){.title = "LuaJIT"};
    if (!minor || stock->release || !strcmp(stock->title, "LuaJIT"))
        return;
    char *end = NULL;
    long release = text[minor + 1] == '.' ? strtol(text + minor + 2, &end, 10) : 0;
    if (end ? !begins(end + strspn(end, " "), "Copyright") : text[minor + 1] != '\0')
        return;
    snprintf(stock->title, sizeof stock->title, "Lua 5.%c", text[minor]);
    stock->release = (int)release;
}

/* This command names the engines that it serves, which looks like their banners. */
static bool is_this_command(const struct stat *file)
{
    struct stat own;
    return stat("/proc/self/exe", &own) == 0 && own.st_dev == file->st_dev &&
           own.st_ino == file->st_ino;
}

static struct vmt_stock search(const char *path)
{
    struct vmt_stock stock = {0};
    struct stat about;
    /* Opening a device or a FIFO could block, or have an effect. */
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode) || is_this_command(&about))
        return stock;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return stock;
    char *piece = vmt_allocate(PIECE + OVERLAP + 1, 1);
    for (off_t offset = 0; offset < MOST_BYTES; offset += PIECE) {
        ssize_t got = pread(file, piece, PIECE + OVERLAP, offset);
        if (got <= 0 || (offset == 0 && !begins(piece, "\177ELF")))
            break;
        piece[got] = '\0';
        const char *end = piece + (got < PIECE ? got : PIECE);
        for (const char *at = piece; (at = memchr(at, 'L', (size_t)(end - at))); at++)
            if (at[1] == 'u')
                read_banner(at, &stock);
    }
    free(piece);
    close(file);
    return stock;
}

static bool is_interpreters_name(const char *name)
{
    return begins(name, "luajit") ||
           (begins(name, "lua") && !name[3 + strspn(name + 3, "0123456789.-")]);
}

static struct vmt_stock in_file_named(const char *path, const char *name)
{
    struct vmt_stock stock = search(path);
    if (*stock.title)
        stock.form =
            is_interpreters_name(vmt_base_name(name)) ? VMT_STOCK_INTERPRETER : VMT_STOCK_BUILT_IN;
    return stock;
}

struct vmt_stock vmt_stock_in_file(const char *path)
{
    char real[PATH_MAX];
    return in_file_named(path, realpath(path, real) ? real : path);
}

/* From a name such as liblua5.3.so.0.0.0, liblua-5.4.so or libluajit-5.1.so.2. */
static void read_library_name(const char *name, struct vmt_stock *stock)
{
    const char *suffix = strstr(name, ".so");
    bool jit = begins(name, "libluajit-");
    if (!suffix || !begins(name, "liblua") || (!jit && !strchr("5-.", name[6])))
        return;
    const char *version = name + 6 + (name[6] == '-');
    size_t minor = digit_after(version, "5.");
    size_t length = (size_t)(suffix - name) + 3;
    if (name[length] == '.')
        length += 1 + strspn(name + length + 1, "0123456789");
    *stock = (struct vmt_stock){.form = VMT_STOCK_LIBRARY};
    snprintf(stock->library, sizeof stock->library, "%.*s", (int)length, name);
    if (minor)
        snprintf(stock->title, sizeof stock->title, "Lua 5.%c", version[minor]);
    else
        snprintf(stock->title, sizeof stock->title, "%s", jit ? "LuaJIT" : "Lua");
}

/* Also true in a build that cannot tell. */
static bool may_have_probes(const char *path)
{
    struct vmt_probe_files found = {0};
    int error = vmt_probes_of_file(path, "vmtap", &found);
    bool any = found.count > 0;
    vmt_probe_files_free(&found);
    return any || error;
}

/* The loader knows best what it would load. Returns whether one of those files has probes. */
static bool ask_loader(const char *path, struct vmt_stock *stock)
{
    int ends[2];
    if (!vmt_pipe(ends))
        return false;
    char *command[] = {"ldd", "--", (char *)path, NULL};
    pid_t child = vmt_spawn(&(struct vmt_child){
        .command = command, .as_caller = true, .output = ends[1], .errors = ends[1]});
    close(ends[1]);
    FILE *lines = vmt_must(fdopen(ends[0], "r"));
    bool probed = false;
    /* Each is `NAME => PATH (ADDRESS)`, or `PATH (ADDRESS)` if it is preloaded. */
    for (char line[PATH_MAX]; fgets(line, sizeof line, lines);) {
        char *file = strchr(line, '/');
        char *end = strrchr(line, '(');
        if (!file || !end || end < file)
            continue;
        end[-1] = '\0';
        probed |= may_have_probes(file);
        read_library_name(vmt_base_name(file), stock);
    }
    fclose(lines);
    if (child > 0)
        waitpid(child, NULL, 0);
    return probed;
}

struct vmt_stock vmt_stock_in_program(const char *path)
{
    struct vmt_stock library = {0};
    if (may_have_probes(path) || ask_loader(path, &library))
        return (struct vmt_stock){0};
    struct vmt_stock own = vmt_stock_in_file(path);
    return library.form && own.form != VMT_STOCK_INTERPRETER ? library : own;
}

struct vmt_stock vmt_stock_in_process(pid_t pid)
{
    struct vmt_stock stock = {0};
#ifdef VMT_LINUX
    char path[64];
    char line[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/maps", (int)pid);
    FILE *maps = fopen(path, "re");
    if (!maps)
        return stock;
    while (!stock.form && fgets(line, sizeof line, maps))
        read_library_name(vmt_base_name(line), &stock);
    fclose(maps);
    snprintf(path, sizeof path, "/proc/%d/exe", (int)pid);
    ssize_t length = stock.form ? 0 : readlink(path, line, sizeof line - 1);
    if (length > 0) {
        line[length] = '\0';
        stock = in_file_named(path, line);
    }
#else
    (void)pid;
#endif
    return stock;
}
