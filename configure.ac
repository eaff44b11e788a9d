AC_PREREQ([2.69])
AC_INIT([vmtap], [0.1.0])
AC_CONFIG_SRCDIR([probes.d])
AC_CONFIG_AUX_DIR([build-aux/autotools])
AC_CONFIG_MACRO_DIR([build-aux/m4])
AC_CONFIG_HEADERS([config.h])
AC_CANONICAL_HOST
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AC_PROG_AWK
: "${AR_FLAGS=cr}" "${ARFLAGS=cr}"
AC_SUBST([ARFLAGS])
AM_PROG_AR
LT_INIT
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR

dnl First, because a back end for a host without POSIX ends the configuration there.
m4_include([build-aux/probes/configure.m4])

AC_SEARCH_LIBS([pthread_create], [pthread])
PKG_CHECK_MODULES([CHECK], [check], [have_check=yes], [have_check=no])
PKG_CHECK_MODULES([JANSSON], [jansson], [],
    [AC_MSG_ERROR([Jansson is missing: install it (Debian: libjansson-dev)])])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])

AC_ARG_ENABLE([linux],
    [AS_HELP_STRING([--disable-linux], [use only POSIX, and leave out what only Linux has])],
    [], [AS_CASE([$host_os], [linux*], [enable_linux=yes], [enable_linux=no])])
AS_IF([test "$enable_linux" = yes],
    [AC_DEFINE([VMT_LINUX], [1], [Define to use the interfaces that only Linux has.])])
AM_CONDITIONAL([LINUX], [test "$enable_linux" = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
WARNINGS="-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wundef -Wvla"
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

dnl Each part of the tree keeps its checks in a file of its own.
m4_include([build-aux/m4/engine-source.m4])
m4_include([src/runtime/configure.m4])
m4_include([src/attach/configure.m4])
m4_include([src/attach/reading.m4])
m4_include([src/attach/bpf/configure.m4])
m4_include([src/native/configure.m4])
m4_include([src/output/export/configure.m4])
m4_include([src/output/page/configure.m4])
m4_include([src/serve/configure.m4])
m4_include([src/engines/lua/configure.m4])
m4_include([src/engines/luajit/configure.m4])
m4_include([src/engines/quickjs/configure.m4])
m4_include([src/engines/python/configure.m4])

AC_CONFIG_FILES([GNUmakefile])
AC_OUTPUT
