#include "attach/served.h"

#include "base/paths.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const struct vmt_served vmt_served[] = {
    {"Lua 5.1", "lua5.1", "liblua5.1.so.0", "vmtap-lua5.1"},
    {"Lua 5.3", "lua5.3", "liblua5.3.so.0", "vmtap-lua5.3"},
    {"Lua 5.4", "lua5.4", "liblua5.4.so.0", "vmtap-lua"},
    {"Lua 5.5", "lua5.5", "liblua5.5.so.0", "vmtap-lua5.5"},
    {"LuaJIT", "luajit", "libluajit-5.1.so.2", "vmtap-luajit"},
    {NULL, NULL, NULL, NULL},
};

const struct vmt_served *vmt_served_for(const struct vmt_stock *stock)
{
    for (const struct vmt_served *served = vmt_served; served->title; served++)
        if (!strcmp(served->title, stock->title))
            return served;
    return NULL;
}

char *vmt_probed_folder(void)
{
    static const char *const folders[] = {"probed-lua/.libs", VMT_PROBED_LUA_FROM_BINDIR,
                                          VMT_PROBED_LUA_DIR, NULL};
    return vmt_find_installed(folders, ".");
}

static bool has_other_soname(const struct vmt_stock *stock, const struct vmt_served *served)
{
    return stock->form == VMT_STOCK_LIBRARY && strcmp(stock->library, served->library) != 0;
}

bool vmt_can_replace(const struct vmt_stock *stock)
{
    const struct vmt_served *served = vmt_served_for(stock);
    if (!served || stock->form == VMT_STOCK_BUILT_IN || has_other_soname(stock, served))
        return false;
    char *folder = vmt_probed_folder();
    if (!folder)
        return false;
    char *path = stock->form == VMT_STOCK_LIBRARY
                     ? vmt_format("%s/%s", folder, served->library)
                     : vmt_format("%s/bin/%s/%s", folder, served->name, served->name);
    bool found = access(path, R_OK) == 0;
    free(path);
    free(folder);
    return found;
}

static char *way_out(const struct vmt_stock *stock, const char *remedy)
{
    const struct vmt_served *served = vmt_served_for(stock);
    if (!served && strcmp(stock->title, "Lua") != 0)
        return vmt_format("vmtap does not serve that version, only 5.1, 5.3 to 5.5 and LuaJIT");
    if (stock->form == VMT_STOCK_BUILT_IN)
        return vmt_format("--lua cannot replace that, so build it again as vmtap-run(1) says");
    if (!served || has_other_soname(stock, served))
        return vmt_format("--lua has no library of that name; vmtap-run(1) lists those it has");
    if (!vmt_can_replace(stock))
        return vmt_format("this vmtap came without the probed %s; vmtap-run(1) says how to get it",
                          served->title);
    if (stock->form == VMT_STOCK_INTERPRETER)
        return vmt_format("%s, or run %s in its place", remedy, served->interpreter);
    return vmt_format("%s", remedy);
}

char *vmt_advice(const struct vmt_stock *stock, const char *who, const char *remedy)
{
    if (!stock->form)
        return NULL;
    char *way = way_out(stock, remedy);
    char *advice =
        stock->form == VMT_STOCK_LIBRARY ? vmt_format("%s uses %s from %s, which has no probes: %s",
                                                      who, stock->title, stock->library, way)
        : stock->form == VMT_STOCK_BUILT_IN
            ? vmt_format("%s has its own copy of %s, with no probes: %s", who, stock->title, way)
            : vmt_format("%s runs the stock %s, which has no probes: %s", who, stock->title, way);
    free(way);
    return advice;
}

char *vmt_advice_for_process(pid_t pid)
{
    struct vmt_stock stock = vmt_stock_in_process(pid);
    char *who = vmt_format("process %d", (int)pid);
    char *advice = vmt_advice(&stock, who, "start it with vmtap run --lua");
    free(who);
    return advice;
}
