/*
 * All that the glue needs to know of how 5.1, 5.3, 5.4 and 5.5 differ. Where it can, it gives an
 * older version the names of 5.4.
 */
#ifndef ltapver_h
#define ltapver_h

#include "lobject.h"

#ifndef l_unlikely
#define l_unlikely(condition) __builtin_expect(!!(condition), 0)
#endif

/* The sites' cold code makes gcc give up on inlining that it does in stock Lua. */
#if !defined(__clang__) || !defined(l_sinline)
#undef l_sinline
#define l_sinline static inline __attribute__((always_inline))
#endif

/* Lua 5.4.5 made the pointers into a stack unions. While the stack moves, they hold offsets. */
#if LUA_VERSION_NUM >= 504 && LUA_VERSION_RELEASE_NUM >= 50405
#define luaP_slot(field) ((field).p)
#define luaP_holdsoffsets(L) (!(L)->base_ci.func.p)
#else
#define luaP_slot(field) (field)
#define luaP_holdsoffsets(L) 0
#endif

/* Whether the interpreter keeps its program counter in a register between calls. */
#define LUAP_LAZY_PC (LUA_VERSION_NUM != 503)

/* Values and objects */

#if LUA_VERSION_NUM >= 504

#define luaP_text(value) getstr(tsvalue(value))
#define luaP_keytext(node) (keyisshrstr(node) ? getstr(keystrval(node)) : NULL)
#define luaP_chunkid(buffer, chunkname, length) luaO_chunkid(buffer, chunkname, length)
#define luaP_objecttype(object) novariant((object)->tt)

#else

#define s2v(slot) (slot)
#define luaP_text(value) svalue(value)
#define luaP_keytext(node) (ttisstring(&(node)->i_key.tvk) ? svalue(&(node)->i_key.tvk) : NULL)
#define luaP_chunkid(buffer, chunkname, length) luaO_chunkid(buffer, chunkname, LUA_IDSIZE)

#if LUA_VERSION_NUM == 503
#define luaP_objecttype(object) novariant((object)->tt)
#define luaG_getfuncline getfuncline
#else
#define LUA_VERSION_MAJOR "5"
#define LUA_VERSION_MINOR "1"
#define LUA_OK 0
#define LUA_EXTRASPACE LUAI_EXTRASPACE
#define val_(object) ((object)->value)
#define tsslen(string) ((string)->tsv.len)
#define ttislcf(value) 0
#define fvalue(value) NULL
#define ttisCclosure(value) iscfunction(value)
#define ttisLclosure(value) isLfunction(value)
#define clCvalue(value) (&clvalue(value)->c)
#define clLvalue(value) (&clvalue(value)->l)
#define luaP_objecttype(object) ((object)->gch.tt)
#define gettotalbytes(g) ((g)->totalbytes)
#define GCScallfin GCSfinalize
#define issweepphase(g) ((g)->gcstate == GCSsweepstring || (g)->gcstate == GCSsweep)
#define luaG_getfuncline getline
#endif

#endif

/*
 * Frames. `L` and `ci` may be copies, of the thread at `thread` and the frame at `at`.
 *
 *   luaP_bottom      the base CallInfo, which is no call
 *   luaP_below       the caller's CallInfo
 *   luaP_id          what the probes call the frame, and luaP_parent its caller: 0 for the bottom
 *   luaP_func        the slot of its function
 *   luaP_savedpc     of a Lua function, as are its luaP_registers
 *   luaP_activation  what lua_Debug calls the frame
 */

#if LUA_VERSION_NUM == 501

/* The frames are an array that moves, so an id is made of the thread and the place in it. */
#define LUAP_PLACE_SHIFT 48
#define luaP_bottom(L, thread) ((L)->base_ci)
#define luaP_below(ci, at) ((at)-1)
#define luaP_id(ci, at) ((ci)->id)
#define luaP_parent(ci) ((ci)[-1].id)
#define luaP_frame(L, ci) ((ci)->id)
#define luaP_savedpc(L, frame, at) ((at) == (L)->ci ? (L)->savedpc : (frame)->savedpc)
#define luaP_registers(ci) ((ci)->base)
#define luaP_activation(L, ci) ((int)((ci) - (L)->base_ci))

#else

#define luaP_bottom(L, thread) (&(thread)->base_ci)
#define luaP_below(ci, at) ((ci)->previous)
#define luaP_id(ci, at) VMTAP_ID(at)
#define luaP_parent(ci) ((ci)->parent)
#define luaP_frame(L, ci) ((ci) == &(L)->base_ci ? 0 : VMTAP_ID(ci))
#define luaP_savedpc(L, ci, at) ((ci)->u.l.savedpc)
#define luaP_activation(L, ci) ((CallInfo *)(ci))

#if LUA_VERSION_NUM == 503
#define luaP_registers(ci) ((ci)->u.l.base)
#else
#define luaP_registers(ci) (luaP_slot((ci)->func) + 1)
#endif

#endif

#if LUA_VERSION_NUM == 503
/* A yield points `func` at the results. A host, such as nmap, may call on top of that frame. */
#define luaP_func(L, frame, at)                                                                    \
    ((L)->status == LUA_YIELD && (at) == (L)->yielded                                              \
         ? (StkId)((char *)(L)->stack + (frame)->extra)                                            \
         : (frame)->func)
#else
#define luaP_func(L, ci, at) luaP_slot((ci)->func)
#endif

#endif
