dnl The plug-ins of `vmtap stack`.
AM_CONDITIONAL([WALKERS], [test "$enable_linux" = yes && test "$enable_shared" = yes])
