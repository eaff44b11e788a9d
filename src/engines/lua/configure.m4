VMTAP_ENGINE_SOURCE([lua], [LUA_SOURCE], [lua5.4], [bookworm])
AM_CONDITIONAL([LUA], [test -n "$LUA_SOURCE"])
AC_CHECK_HEADER([readline/readline.h],
    [AC_CHECK_LIB([readline], [readline],
        [AC_SUBST([READLINE_CPPFLAGS], [-DLUA_USE_READLINE]) AC_SUBST([READLINE_LIBS], [-lreadline])])])
AC_CHECK_LIB([dl], [dlopen], [AC_SUBST([DL_LIBS], [-ldl])])
