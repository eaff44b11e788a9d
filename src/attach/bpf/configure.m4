dnl `vmtap record -p` and `vmtap top` need libbpf, and clang for the BPF object that is built in.
AC_ARG_WITH([libbpf],
    [AS_HELP_STRING([--without-libbpf], [leave out vmtap record -p and vmtap top])],
    [], [with_libbpf=check])
AC_ARG_VAR([BPF_CC], [a clang that compiles for the BPF target])
bpf_lacks=
AS_CASE([$host_cpu], [x86_64], [BPF_ARCH=x86], [aarch64], [BPF_ARCH=arm64],
    [bpf_lacks="x86-64 or AArch64"])
AS_IF([test "$with_libbpf" = no], [bpf_lacks="--with-libbpf"],
      [test "$enable_linux" != yes], [bpf_lacks=Linux],
      [test "$have_libelf" != yes], [bpf_lacks="libelf (Debian: libelf-dev)"])
AS_IF([test -z "$bpf_lacks"],
    [PKG_CHECK_MODULES([LIBBPF], [libbpf >= 1.0], [], [bpf_lacks="libbpf 1.0 (Debian: libbpf-dev)"])])
AS_IF([test -z "$bpf_lacks"], [
    AC_CHECK_LIB([bpf], [bpf_program__attach_usdt], [:], [bpf_lacks="a libbpf that links"],
        [$LIBBPF_LIBS])
    AC_CHECK_PROGS([BPF_CC], [clang], [false])
    dnl The BPF target has no system headers, so it borrows the folder that holds the host's <asm/>.
    bpf_headers=`echo '#include <asm/ptrace.h>' | $CC $CPPFLAGS -E - 2>/dev/null |
        sed -n 's|^# 1 "\(.*\)/asm/ptrace.h".*|-idirafter \1|p'`
    BPF_CFLAGS="-target bpf -mcpu=v3 -O2 -g -D__TARGET_ARCH_$BPF_ARCH $LIBBPF_CFLAGS $bpf_headers"
    AC_MSG_CHECKING([whether $BPF_CC compiles for BPF])
    AS_IF([printf '#include <%s>\n' linux/bpf.h bpf/bpf_helpers.h |
            $BPF_CC $BPF_CFLAGS -c -x c - -o conftest.o >&AS_MESSAGE_LOG_FD 2>&1],
        [AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no]); bpf_lacks="clang 14 (Debian: clang)"])
    rm -f conftest.o])
AS_IF([test -z "$bpf_lacks"],
    [AC_DEFINE([VMT_LIBBPF], [1], [Define to build the recorder that attaches to a process.])],
    [test "$with_libbpf" = yes], [AC_MSG_ERROR([--with-libbpf needs $bpf_lacks])],
    [AC_MSG_NOTICE([vmtap record -p and vmtap top are left out: they need $bpf_lacks])])
AC_SUBST([BPF_CFLAGS])
AM_CONDITIONAL([HAVE_LIBBPF], [test -z "$bpf_lacks"])
