#!/bin/sh
# prepare.sh SOURCE TARGET [stock]: puts Lua's sources in TARGET, patched unless `stock`.
set -eu
here=$(dirname "$0")
patch=$here/lua.patch
[ "${3:-}" != stock ] || patch=
sh "$here/../../../build-aux/patch-engine.sh" "$1" lvm.c "$2" "$patch"

# Debian's luaconf.h finds C modules by this header, which its packaging writes.
multiarch=$(${CC:-cc} -print-multiarch 2>/dev/null) || multiarch=$(gcc -print-multiarch 2>/dev/null) || true
echo "#define DEB_HOST_MULTIARCH \"$multiarch\"" >"$2/lua5.4-deb-multiarch.h"
