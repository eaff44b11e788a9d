/* The module `vmtap`: the recorder's controls, marks, counters and tasks, for Lua code. */
#define LUA_LIB

#include "lprefix.h"

#include "lstate.h"
#include "ltapaux.h"

#define COUNTER "vmtap.counter"
/* The upvalue of every function: the name of each scheduled task, by id. */
#define TASKS lua_upvalueindex(1)

/* true, or nil, a message and an errno, as the io library answers. */
static int answer(lua_State *L, int result, const char *path)
{
    if (result == 0) {
        lua_pushboolean(L, 1);
        return 1;
    }
    if (result != -EALREADY && result != -ESRCH) {
        errno = -result;
        return luaL_fileresult(L, 0, path);
    }
    luaL_pushfail(L);
    lua_pushstring(L, result == -ESRCH ? "no recording is running" : "a recording is running");
    lua_pushinteger(L, -result);
    return 3;
}

/* A NUL would cut the name or the path short. */
static const char *check_text(lua_State *L, int argument)
{
    size_t length;
    const char *text = luaL_checklstring(L, argument, &length);
    luaL_argcheck(L, strlen(text) == length, argument, "string contains zeros");
    return text;
}

static int start(lua_State *L)
{
    struct vmtap_options options = {.size = sizeof options};
    if (lua_isnoneornil(L, 1))
        return answer(L, vmtap_start(NULL), NULL);
    luaL_checktype(L, 1, LUA_TTABLE);
    lua_settop(L, 1);
    lua_newtable(L); /* keeps the converted values alive */
    for (lua_pushnil(L); lua_next(L, 1); lua_pop(L, 1)) {
        luaL_argcheck(L, lua_type(L, -2) == LUA_TSTRING, 1, "an option's name must be a string");
        if (!lua_toboolean(L, -1))
            continue;
        const char *name = lua_tostring(L, -2);
        int fits = lua_isstring(L, -1) || (lua_isboolean(L, -1) && strcmp(name, "path") != 0);
        size_t length;
        const char *text = luaL_tolstring(L, -1, &length);
        int result = vmtap_options_set(&options, name, text);
        if (result == 0 && (!fits || strlen(text) != length))
            result = -EINVAL;
        if (result == -ENOENT)
            return luaL_error(L, "vmtap has no option '%s'", name);
        if (result == -EINVAL)
            return luaL_error(L, "'%s' is not a value for the option '%s'", text, name);
        lua_setfield(L, 2, name);
    }
    return answer(L, vmtap_start(&options), options.path);
}

static int stop(lua_State *L)
{
    return answer(L, vmtap_stop(), NULL);
}

static int pause_recording(lua_State *L)
{
    return answer(L, vmtap_pause(), NULL);
}

static int resume_recording(lua_State *L)
{
    return answer(L, vmtap_resume(), NULL);
}

static int dump(lua_State *L)
{
    const char *path = luaL_opt(L, check_text, 1, NULL);
    return answer(L, vmtap_dump(path), path);
}

static int forbid(lua_State *L)
{
    vmtap_context_forbid(luaP_context(L));
    return 0;
}

static int mark(lua_State *L)
{
    vmtap_mark(luaP_context(L), VMTAP_ID(L), check_text(L, 1), luaL_optstring(L, 2, ""));
    return 0;
}

static int schedule(lua_State *L)
{
    const char *name = check_text(L, 1);
    uint64_t task = luaP_newtask();
    lua_settop(L, 1);
    lua_pushinteger(L, (int64_t)task);
    lua_pushvalue(L, 1);
    lua_rawset(L, TASKS);
    vmtap_task_schedule(luaP_context(L), VMTAP_ID(L), task, name);
    lua_pushinteger(L, (int64_t)task);
    return 1;
}

/* Takes the task that argument 1 names off the schedule, and puts its name in that place. */
static uint64_t take_task(lua_State *L)
{
    int64_t task = luaL_checkinteger(L, 1);
    lua_pushinteger(L, task);
    lua_rawget(L, TASKS);
    luaL_argcheck(L, lua_isstring(L, -1), 1, "no such task is scheduled");
    lua_replace(L, 1);
    lua_pushinteger(L, task);
    lua_pushnil(L);
    lua_rawset(L, TASKS);
    return (uint64_t)task;
}

static int cancel(lua_State *L)
{
    uint64_t task = take_task(L);
    vmtap_task_cancel(luaP_context(L), VMTAP_ID(L), task, lua_tostring(L, 1));
    return 0;
}

static void begin_run(lua_State *L)
{
    luaL_checkany(L, 2);
    uint64_t task = take_task(L);
    if (!luaP_beginrun(L, task, lua_tostring(L, 1)))
        luaL_error(L, "not enough memory");
}

#if LUA_VERSION_NUM == 501

static int run(lua_State *L)
{
    begin_run(L);
    return 0;
}

static int finish_run(lua_State *L)
{
    luaP_endrun(L);
    return lua_gettop(L);
}

/* No C function can be yielded across, so the module's `run` is in Lua, around these two. */
static void wrap_run(lua_State *L)
{
    static const char source[] =
        "local run, finish = ... "
        "return {run = function(id, f, ...) run(id, f) return finish(f(...)) end}";
    luaP_name(L, run, "vmtap.run");
    luaP_name(L, finish_run, "vmtap.run");
    if (luaL_loadbuffer(L, source, sizeof source - 1, "=vmtap") != 0)
        lua_error(L);
    lua_getfield(L, -2, "run");
    lua_pushcfunction(L, finish_run);
    lua_call(L, 2, 1);
    lua_getfield(L, -1, "run");
    lua_setfield(L, -3, "run");
    lua_pop(L, 1);
}

#else

static int finish_run(lua_State *L, int status, lua_KContext unused)
{
    (void)unused;
    luaP_endrun(L);
    return status == LUA_OK || status == LUA_YIELD ? lua_gettop(L) - 1 : lua_error(L);
}

static int run(lua_State *L)
{
    begin_run(L);
    return finish_run(L, lua_pcallk(L, lua_gettop(L) - 2, LUA_MULTRET, 0, 0, finish_run), 0);
}

#endif

static struct vmtap_counter **counter_of(lua_State *L)
{
    return luaL_checkudata(L, 1, COUNTER);
}

static int new_counter(lua_State *L)
{
    const char *name = check_text(L, 1);
    struct vmtap_counter **counter = lua_newuserdatauv(L, sizeof(struct vmtap_counter *), 0);
    *counter = vmtap_counter_new(luaP_context(L), name);
    luaL_setmetatable(L, COUNTER);
    return 1;
}

static int counter_add(lua_State *L)
{
    vmtap_counter_add(*counter_of(L), luaL_optinteger(L, 2, 1));
    return 0;
}

static int counter_reset(lua_State *L)
{
    vmtap_counter_reset(*counter_of(L), luaL_optinteger(L, 2, 0));
    return 0;
}

static int counter_value(lua_State *L)
{
    lua_pushinteger(L, vmtap_counter_value(*counter_of(L)));
    return 1;
}

static int counter_remove(lua_State *L)
{
    struct vmtap_counter **counter = counter_of(L);
    vmtap_counter_free(*counter);
    *counter = NULL;
    return 0;
}

static int open_module(lua_State *L)
{
    static const luaL_Reg functions[] = {{"start", start},
                                         {"stop", stop},
                                         {"pause", pause_recording},
                                         {"resume", resume_recording},
                                         {"dump", dump},
                                         {"forbid", forbid},
                                         {"mark", mark},
                                         {"counter", new_counter},
                                         {"schedule", schedule},
                                         {"cancel", cancel},
                                         {"run", run},
                                         {NULL, NULL}};
    static const luaL_Reg methods[] = {{"add", counter_add},
                                       {"reset", counter_reset},
                                       {"value", counter_value},
                                       {"remove", counter_remove},
                                       {"__gc", counter_remove},
                                       {"__close", counter_remove},
                                       {NULL, NULL}};
    luaL_newmetatable(L, COUNTER);
    luaL_setfuncs(L, methods, 0);
    luaP_module(L, COUNTER);
    lua_pushvalue(L, -1);
    lua_setfield(L, -2, "__index");
    lua_newtable(L);
    lua_newtable(L);
    luaL_setfuncs(L, functions, 1);
#if LUA_VERSION_NUM == 501
    wrap_run(L);
#endif
    return 1;
}

void luaP_preload(lua_State *L)
{
#if LUA_VERSION_NUM == 501
    luaL_findtable(L, LUA_REGISTRYINDEX, "_LOADED.package.preload", 1);
#else
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
#endif
    lua_pushcfunction(L, open_module);
    lua_setfield(L, -2, "vmtap");
    lua_pop(L, 1);
}
