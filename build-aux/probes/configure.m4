dnl Chooses the back end. Each is PROBES_BACKEND.awk or .sh in this folder.
AC_ARG_ENABLE([probes],
    [AS_HELP_STRING([--disable-probes], [build the recorder and the command, with no probes])])
AC_ARG_WITH([probes],
    [AS_HELP_STRING([--with-probes=sdt|dtrace],
        [make the probes with SystemTap's sys/sdt.h (the default on Linux) or with dtrace -h])])
AC_ARG_ENABLE([etw],
    [AS_HELP_STRING([--enable-etw], [for Windows: install only the headers, with ETW events])])
AC_ARG_VAR([DTRACE], [the dtrace command, for --with-probes=dtrace])
AC_ARG_VAR([DTRACE_INCLUDE], [the folder that holds sys/usdt.h, for Oracle's DTrace])

AS_CASE([$enable_etw:$host_os],
    [yes:mingw*], [PROBES_BACKEND=etw],
    [yes:*], [AC_MSG_ERROR([ETW exists only on Windows, and the host is $host: drop --enable-etw, or add --host=x86_64-w64-mingw32])],
    [*:mingw*], [AC_MSG_ERROR([on Windows vmtap is its headers, which send ETW events: add --enable-etw])],
    [*:linux*], [PROBES_BACKEND=sdt],
    [PROBES_BACKEND=dtrace])
AS_CASE([$PROBES_BACKEND:$enable_probes:$with_probes],
    [etw:?*:* | etw:*:?*], [AC_MSG_ERROR([--enable-etw chooses the probes: drop the other option for them])],
    [*:no:* | *:no], [PROBES_BACKEND=none],
    [*:sdt | *:dtrace], [PROBES_BACKEND=$with_probes],
    [*: | *:yes], [],
    [AC_MSG_ERROR([--with-probes takes sdt or dtrace, not $with_probes])])
AC_SUBST([PROBES_BACKEND])

AS_IF([test $PROBES_BACKEND = sdt], [
    AC_CHECK_HEADER([sys/sdt.h], [],
        [AC_MSG_ERROR([sys/sdt.h is missing: install it (Debian: systemtap-sdt-dev), or use --disable-probes])])])

CCLD='$(CC)'
AS_IF([test $PROBES_BACKEND = dtrace], [
    AS_IF([test -z "$DTRACE"], [AC_PATH_PROG([DTRACE], [dtrace], [], [/usr/sbin$PATH_SEPARATOR$PATH])])
    AS_IF([test -z "$DTRACE"],
        [AC_MSG_ERROR([dtrace is missing: install DTrace, name it with DTRACE=, or use --disable-probes])])
    AC_MSG_CHECKING([whether $DTRACE is DTrace])
    AS_CASE([$($DTRACE -V 2>&1)],
        [*' D '@<:@0-9@:>@*], [AC_MSG_RESULT([yes])],
        [AC_MSG_RESULT([no])
         AC_MSG_ERROR([$DTRACE is not DTrace (SystemTap has a generator of that name): name the real one with DTRACE=, or use --with-probes=sdt])])
    AS_IF([test -z "$DTRACE_INCLUDE"],
        [DTRACE_INCLUDE=$(${PKG_CONFIG:-false} --variable=sdtincludedir dtrace_sdt 2>/dev/null)])
    dnl The linker of macOS does the work of dtrace -G. FreeBSD's object needs libelf.
    AS_CASE([$host_os], [freebsd*], [DTRACE_LIBS=-lelf])
    AS_CASE([$host_os], [darwin*], [], [CCLD='$(dtrace_link) $(CC)'])])
AC_SUBST([CCLD])
AC_SUBST([DTRACE_LIBS])

dnl The library and the command need POSIX, so Windows gets a makefile of its own and no more checks.
AS_IF([test $PROBES_BACKEND = etw], [
    test "x$prefix" != xNONE || prefix=$ac_default_prefix
    test "x$exec_prefix" != xNONE || exec_prefix='${prefix}'
    cat >GNUmakefile <<_END
srcdir = $srcdir
prefix = $prefix
exec_prefix = $exec_prefix
includedir = $includedir
libdir = $libdir
VERSION = $PACKAGE_VERSION
AWK = $AWK
CC = $CC
CFLAGS = $CFLAGS
CPPFLAGS = $CPPFLAGS
LDFLAGS = $LDFLAGS
include \$(srcdir)/build-aux/probes/etw.mk
_END
    AC_MSG_NOTICE([created GNUmakefile, for the headers and the example])
    AS_EXIT([0])])
