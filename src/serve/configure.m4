dnl After the check for pprof, which is what `vmtap serve` writes.
PKG_CHECK_MODULES([MICROHTTPD], [libmicrohttpd >= 0.9.71], [have_serve=$have_pprof], [have_serve=no])
AS_IF([test "$enable_linux" = no], [have_serve=no])
AS_IF([test "$have_serve" = yes],
    [AC_DEFINE([VMT_SERVE], [1], [Define if vmtap serve is built.])],
    [AC_MSG_WARN([vmtap serve is left out: it takes Linux, the pprof export and libmicrohttpd (Debian: libmicrohttpd-dev)])])
AM_CONDITIONAL([HAVE_SERVE], [test "$have_serve" = yes])
