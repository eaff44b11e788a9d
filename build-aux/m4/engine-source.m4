AC_ARG_ENABLE([engines],
    [AS_HELP_STRING([--enable-engines=NAME,...],
        [look only for the sources of these engines, or with "no" for none (default: all)])],
    [], [enable_engines=yes])

dnl VMTAP_ENGINE_SOURCE(NAME, VARIABLE, DEBIAN-PACKAGE, DEBIAN-SUITE, UPSTREAM-URL, SHA-256)
dnl Adds --with-NAME-source. Sets VARIABLE to a folder or a tarball, or leaves it empty when the
dnl engine is not to be built. By default it downloads Debian's source package on Debian, and
dnl upstream's release elsewhere. When the source changes, out/NAME/patched is removed.
m4_define([VMTAP_ENGINE_SOURCE], [
AC_ARG_WITH([$1-source],
    [AS_HELP_STRING([--with-$1-source=DIR|TARBALL|upstream|no],
        [patch and build this source (default: Debian's $3 on Debian, and upstream elsewhere)])],
    [engine_choice=$withval],
    [AS_CASE([,$enable_engines,], [,yes,|*,$1,*], [engine_choice=auto], [engine_choice=no])])
AC_MSG_CHECKING([for the source of $1])
engine_source=$engine_choice
AS_CASE([$engine_source], [auto|yes],
    [AS_IF([grep '^ID=debian$' /etc/os-release >/dev/null 2>&1],
        [engine_source=debian], [engine_source=upstream])])
engine_status=0
AS_CASE([$engine_source],
    [no], [$2=],
    [debian], [$2=`$SHELL "$srcdir/build-aux/debian-source.sh" $3 $4 2>conftest.err` || engine_status=1],
    [upstream], [$2=`$SHELL "$srcdir/build-aux/upstream-source.sh" $5 $6 2>conftest.err` || engine_status=$?],
    [/*], [$2=$engine_choice],
    [$2=`pwd`/$engine_choice])
AC_MSG_RESULT([${$2:-none}])
AS_IF([test $engine_status != 0], [
    cat conftest.err >&AS_MESSAGE_LOG_FD
    dnl apt's first error is the cause of its others.
    engine_error="cannot download the source of $1: `sed -n '/^E: /{p;q;};$p' conftest.err`"
    AS_IF([test $engine_status = 1 && test "$engine_choice" = auto],
        [AC_MSG_WARN([$engine_error])
         AC_MSG_WARN([$1 is left out; name a source with --with-$1-source])],
        [AC_MSG_ERROR([$engine_error])])],
    [test "$engine_source" != no && test ! -e "$$2"],
    [AC_MSG_ERROR([no source of $1 at "$$2": name a folder or a tarball with --with-$1-source])])
AS_IF([test -n "$$2"], [
    AS_MKDIR_P([out])
    ls -dlnL "$$2" >conftest.source
    cmp -s conftest.source out/$1.source || rm -f out/$1/patched
    mv conftest.source out/$1.source])
rm -f conftest.err
AC_SUBST([$2])
])
