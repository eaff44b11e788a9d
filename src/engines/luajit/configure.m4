dnl nginx's Lua module needs OpenResty's fork, which every other program takes too. Debian 12 calls
dnl it luajit2; from 13 on it is the only one.
luajit_package=luajit
AS_IF([grep '^VERSION_CODENAME=bookworm$' /etc/os-release >/dev/null 2>&1], [luajit_package=luajit2])
AS_CASE([$enable_linux,$host], [yes,x86_64-*-gnu], [],
    [AS_IF([test "${with_luajit_source:-no}" != no],
        [AC_MSG_ERROR([the probed LuaJIT needs Linux on x86-64, with glibc])])
     with_luajit_source=no])
VMTAP_ENGINE_SOURCE([luajit], [LUAJIT_SOURCE], [$luajit_package], [this],
    [https://deb.debian.org/debian/pool/main/l/luajit/luajit_2.1.0+openresty20250117.orig.tar.xz],
    [99ad5fdfa85e08a291454f797f625fbb53f4d2129cac063922255a1fe34ccf1c])
AS_IF([test -n "$LUAJIT_SOURCE" &&
       ! $SHELL "$srcdir/src/engines/luajit/prepare.sh" "$LUAJIT_SOURCE" conftest.luajit >&AS_MESSAGE_LOG_FD 2>&1], [
    luajit_error="the patch does not apply to $LUAJIT_SOURCE; it is for OpenResty's LuaJIT, from 20230119 to 20250117"
    AS_IF([test "$engine_choice" = auto],
        [AC_MSG_WARN([luajit is left out: $luajit_error])], [AC_MSG_ERROR([$luajit_error])])
    LUAJIT_SOURCE=])
rm -rf conftest.luajit
AM_CONDITIONAL([LUAJIT], [test -n "$LUAJIT_SOURCE"])
