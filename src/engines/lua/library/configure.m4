dnl The probed liblua5.4.so.0 stands in for the system's. An older one would lack its fixes, and
dnl symbols that its programs use, so that is not built.
probed_lua=no
AS_IF([test -n "$LUA_SOURCE" && test "$enable_linux" = yes], [
    $SHELL "$srcdir/build-aux/patch-engine.sh" "$LUA_SOURCE" lvm.c conftest.lua ||
        AC_MSG_ERROR([name Lua's source with --with-lua-source])
    lua_release=`sed -n 's/^.define LUA_VERSION_RELEASE[[^0-9_]]*\([[0-9]][[0-9]]*\).*/\1/p' conftest.lua/lua.h`
    rm -rf conftest.lua
    AS_IF([test -z "$lua_release"], [AC_MSG_ERROR([$LUA_SOURCE is not a release of Lua 5.4])])

    AC_MSG_CHECKING([for the release of the system's liblua5.4.so.0])
    system_release=
    saved_LIBS=$LIBS LIBS="$LIBS $DL_LIBS"
    AC_RUN_IFELSE([AC_LANG_PROGRAM([[#include <dlfcn.h>
#include <stdio.h>]], [[
        void *library = dlopen("liblua5.4.so.0", RTLD_LAZY);
        const char *ident = library ? dlsym(library, "lua_ident") : NULL;
        FILE *file = fopen("conftest.ident", "w");
        return !ident || !file || fprintf(file, "%s\n", ident) < 0 || fclose(file);]])],
        [system_release=`sed -n 's/.*Lua 5\.4\.\([[0-9]]*\).*/\1/p' conftest.ident`], [], [:])
    LIBS=$saved_LIBS
    rm -f conftest.ident
    AS_IF([test -n "$system_release"], [AC_MSG_RESULT([5.4.$system_release])], [AC_MSG_RESULT([none])])

    AS_IF([test "$lua_release" -ge "${system_release:-0}"],
        [probed_lua=yes],
        [AC_MSG_WARN([vmtap record --lua is left out: this source is Lua 5.4.$lua_release, and the system's library is 5.4.$system_release; name a newer source with --with-lua-source])])])
AM_CONDITIONAL([PROBED_LUA], [test $probed_lua = yes])
