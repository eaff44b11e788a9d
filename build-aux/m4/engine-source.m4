dnl VMTAP_ENGINE_SOURCE(NAME, VARIABLE, DEBIAN-PACKAGE, DEBIAN-SUITE)
dnl Adds --with-NAME-source. Sets VARIABLE to a folder or a tarball, or leaves it empty when the
dnl engine is not to be built. By default it downloads Debian's source package, where it can.
m4_define([VMTAP_ENGINE_SOURCE], [
AC_ARG_WITH([$1-source],
    [AS_HELP_STRING([--with-$1-source=DIR|TARBALL],
        [patch and build this source, or none with "no" (default: Debian's $3)])],
    [], [with_$1_source=auto])
AC_MSG_CHECKING([for the source of $1])
AS_CASE([$with_$1_source],
    [no], [$2=],
    [auto|yes], [$2=`$SHELL "$srcdir/build-aux/debian-source.sh" $3 $4 2>&AS_MESSAGE_LOG_FD`],
    [/*], [$2=$with_$1_source],
    [$2=`pwd`/$with_$1_source])
AC_MSG_RESULT([${$2:-none}])
AS_IF([test "$with_$1_source" = auto && test -z "$$2"],
    [AC_MSG_WARN([cannot download Debian's $3 (see config.log), so this engine is left out; name a source with --with-$1-source])],
    [test "$with_$1_source" != no && test ! -e "$$2"],
    [AC_MSG_ERROR([no source of $1 at "$$2": name a folder or a tarball with --with-$1-source])])
AC_SUBST([$2])
])
