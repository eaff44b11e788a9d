dnl The pprof export needs protobuf-c, its compiler, and zlib.
PKG_CHECK_MODULES([PPROF], [libprotobuf-c zlib], [have_pprof=yes], [have_pprof=no])
AC_CHECK_PROGS([PROTOC_C], [protoc-c protoc])
AS_IF([test -z "$PROTOC_C"], [have_pprof=no])
AS_IF([test "$have_pprof" = no],
    [AC_MSG_WARN([protobuf-c, its compiler or zlib is missing, so vmtap will not export pprof])])
AM_CONDITIONAL([HAVE_PPROF], [test "$have_pprof" = yes])
