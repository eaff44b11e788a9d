AC_ARG_WITH([python],
    [AS_HELP_STRING([--with-python=PROGRAM|no],
        [build the extension for this CPython (default: the system's, if it has its headers)])],
    [], [AS_CASE([,$enable_engines,], [,yes,|*,python,*], [with_python=auto], [with_python=no])])
AC_MSG_CHECKING([for CPython 3.11 to 3.15 with its headers])
PYTHON=$with_python
AS_CASE([$with_python], [auto|yes],
    [AS_IF([test -x /usr/bin/python3], [PYTHON=/usr/bin/python3], [PYTHON=python3])])
python_problem=
AS_IF([test "$with_python" = no], [python_problem="not wanted"],
    [test "$cross_compiling" = yes || test "$enable_shared" != yes],
    [python_problem="it needs a native build with shared libraries"],
    [python_facts=`"$PYTHON" -I "$srcdir/src/engines/python/describe.py" 2>conftest.err`],
    [eval "$python_facts"],
    [python_problem=`tail -n 1 conftest.err`; : "${python_problem:=$PYTHON failed}"])
rm -f conftest.err
AC_MSG_RESULT([${python_problem:-$PYTHON}])
AS_IF([test -n "$python_problem"], [
    PYTHON=
    AS_CASE([$with_python], [no|auto], [],
        [AC_MSG_ERROR([cannot build for $with_python: $python_problem])])])
AC_SUBST([PYTHON])
AC_SUBST([PYTHON_INCLUDE])
AC_SUBST([PYTHON_TAG])
AC_SUBST([PYTHON_VERSION])
AM_CONDITIONAL([PYTHON_SOURCE], [test "$with_python" != no])
AM_CONDITIONAL([PYTHON_EXTENSION], [test -n "$PYTHON"])
