/* Telling which Lua a program has, when that has no probes. Files and processes are untrusted. */
#ifndef VMT_ATTACH_STOCK_H
#define VMT_ATTACH_STOCK_H

#include <stdbool.h>
#include <sys/types.h>

struct vmt_stock {
    enum { VMT_NO_STOCK, VMT_STOCK_INTERPRETER, VMT_STOCK_LIBRARY, VMT_STOCK_BUILT_IN } form;
    char title[16];   /* "Lua 5.3", "LuaJIT"; "Lua" if a library's name has no version */
    int release;      /* the N of 5.3.N, or 0 */
    char library[64]; /* the name by which it is loaded */
};

/* What the file itself holds. A name such as `lua5.3` tells an interpreter from another host. */
struct vmt_stock vmt_stock_in_file(const char *path);

/* The same, or else the library that it would load. Nothing if it would have vmtap's probes. */
struct vmt_stock vmt_stock_in_program(const char *path);

struct vmt_stock vmt_stock_in_process(pid_t pid);

#endif
