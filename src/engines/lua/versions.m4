dnl VMTAP_OTHER_LUA(VERSION, VARIABLE, DEBIAN-SUITE, RELEASE, SHA-256)
dnl A release that was downloaded and that the patch does not fit is left out, not an error.
m4_define([VMTAP_OTHER_LUA], [
VMTAP_ENGINE_SOURCE([lua$1], [$2], [lua$1], [$3], [https://www.lua.org/ftp/lua-$4.tar.gz], [$5])
AS_IF([test -n "$$2"], [
    AS_IF([$SHELL "$srcdir/src/engines/lua/prepare.sh" "$$2" conftest.lua >&AS_MESSAGE_LOG_FD 2>&1 &&
           test -f conftest.lua/lua$1-deb-multiarch.h], [],
        [test "$engine_choice" = auto],
        [AC_MSG_WARN([lua$1 is left out: its patch does not apply to $$2])
         $2=],
        [AC_MSG_ERROR([$$2 is no release of Lua $1 that the patch applies to, such as $4])])
    rm -rf conftest.lua])])
VMTAP_OTHER_LUA([5.1], [LUA51_SOURCE], [this], [5.1.5],
    [2640fc56a795f29d28ef15e13c34a47e223960b0240e8cb0a82d9b0738695333])
VMTAP_OTHER_LUA([5.3], [LUA53_SOURCE], [this], [5.3.6],
    [fc5fd69bb8736323f026672b1b7235da613d7177e72558893a0bdcd320466d60])
dnl No release of Debian has it yet.
VMTAP_OTHER_LUA([5.5], [LUA55_SOURCE], [sid orig], [5.5.1],
    [1c4b4068d67061f2a2231ad2b5422e77acea1487ea9890f6320af614f4373dce])
AM_CONDITIONAL([SHARED_LUAS], [test "$enable_linux" = yes && test "$enable_shared" = yes])
