VMTAP_ENGINE_SOURCE([lua], [LUA_SOURCE], [lua5.4], [this],
    [https://www.lua.org/ftp/lua-5.4.9.tar.gz],
    [2335b6c582a52654f94612bf10d2f4672805d05329aa6568b1d8cd9e5c6fb8e6])
AM_CONDITIONAL([LUA], [test -n "$LUA_SOURCE"])
AC_CHECK_HEADER([readline/readline.h],
    [AC_CHECK_LIB([readline], [readline],
        [AC_SUBST([READLINE_CPPFLAGS], [-DLUA_USE_READLINE]) AC_SUBST([READLINE_LIBS], [-lreadline])])])
AC_CHECK_LIB([dl], [dlopen], [AC_SUBST([DL_LIBS], [-ldl])])
m4_include([src/engines/lua/library/configure.m4])
m4_include([src/engines/lua/versions.m4])
