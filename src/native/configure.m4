dnl `vmtap finish` needs libdw. Without libiberty, it leaves C++ and Rust names mangled.
have_finish=no
AS_IF([test "$enable_linux" = yes],
    [PKG_CHECK_MODULES([LIBDW], [libdw libelf], [have_finish=yes],
        [AC_MSG_WARN([libdw is missing, so vmtap will not unwind native frames])])])
AS_IF([test "$have_finish" = yes], [
    AC_DEFINE([VMT_FINISH], [1], [Define if vmtap can unwind native frames.])
    AC_CHECK_LIB([iberty], [cplus_demangle],
        [AC_CHECK_HEADERS([libiberty/demangle.h], [LIBDW_LIBS="$LIBDW_LIBS -liberty"], [],
            [#define HAVE_DECL_BASENAME 1])],
        [AC_MSG_WARN([libiberty is missing, so native names will stay mangled])])])
AM_CONDITIONAL([HAVE_FINISH], [test "$have_finish" = yes])
