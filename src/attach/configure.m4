dnl Without libelf the command cannot find probes, so `vmtap list` and attaching say so.
PKG_CHECK_MODULES([LIBELF], [libelf], [have_libelf=yes], [have_libelf=no])
AS_IF([test "$have_libelf" = yes],
    [AC_DEFINE([VMT_LIBELF], [1], [Define if libelf is there to read probe notes.])],
    [AC_MSG_WARN([libelf is missing, so vmtap cannot find probes (Debian: libelf-dev)])])
AM_CONDITIONAL([HAVE_LIBELF], [test "$have_libelf" = yes])
