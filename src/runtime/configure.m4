AC_CHECK_FUNCS([secure_getenv issetugid pthread_getcpuclockid])

AC_CACHE_CHECK([whether the linker takes a version script], [vmtap_cv_version_script], [
    saved_ldflags=$LDFLAGS
    LDFLAGS="$LDFLAGS -Wl,--version-script=$srcdir/src/runtime/libvmtap.map"
    AC_LINK_IFELSE([AC_LANG_PROGRAM()], [vmtap_cv_version_script=yes], [vmtap_cv_version_script=no])
    LDFLAGS=$saved_ldflags])
AM_CONDITIONAL([VERSION_SCRIPT], [test "$vmtap_cv_version_script" = yes])
