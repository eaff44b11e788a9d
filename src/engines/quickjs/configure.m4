dnl The build runs qjsc, to compile the REPL.
AS_IF([test "$cross_compiling" = yes], [
    AS_CASE([$with_quickjs_source], ["" | no | auto], [with_quickjs_source=no],
        [AC_MSG_ERROR([QuickJS cannot be cross-built: drop --with-quickjs-source])])])
VMTAP_ENGINE_SOURCE([quickjs], [QUICKJS_SOURCE], [quickjs], [trixie],
    [https://bellard.org/quickjs/quickjs-2025-04-26.tar.xz],
    [2f20074c25166ef6f781f381c50d57b502cb85d470d639abccebbef7954c83bf])
AM_CONDITIONAL([QUICKJS], [test -n "$QUICKJS_SOURCE"])
