AC_ARG_ENABLE([probes],
    [AS_HELP_STRING([--disable-probes], [build the recorder and the command, with no probes])])
PROBES_BACKEND=sdt
AS_IF([test "$enable_probes" = no], [PROBES_BACKEND=none],
    [AC_CHECK_HEADER([sys/sdt.h], [],
        [AC_MSG_ERROR([sys/sdt.h is missing: install it (Debian: systemtap-sdt-dev), or use --disable-probes])])])
AC_SUBST([PROBES_BACKEND])
