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

# Upstream's looks only in /usr/local, so it is given the folders where systems put modules.
if ! grep -q deb-multiarch "$2/luaconf.h" && grep -q '!defined(LUA_PATH_DEFAULT)' "$2/luaconf.h"; then
    scripts='' libraries=''
    for folder in /usr/local/share /usr/local/lib /usr/share /opt/homebrew/share; do
        [ -d "${folder%/*}" ] || continue
        scripts="$scripts$folder/lua/5.4/?.lua;$folder/lua/5.4/?/init.lua;"
    done
    for folder in /usr/local/lib ${multiarch:+"/usr/lib/$multiarch"} /usr/lib64 /usr/lib /opt/homebrew/lib; do
        [ ! -d "$folder" ] || libraries="$libraries$folder/lua/5.4/?.so;"
    done
    {
        echo "#define LUA_PATH_DEFAULT \"$scripts./?.lua;./?/init.lua\""
        echo "#define LUA_CPATH_DEFAULT \"$libraries/usr/local/lib/lua/5.4/loadall.so;./?.so\""
        cat "$2/luaconf.h"
    } >"$2/luaconf.new"
    mv "$2/luaconf.new" "$2/luaconf.h"
fi
