#!/bin/sh
# prepare.sh SOURCE TARGET [stock]: puts the sources of any Lua in TARGET, patched unless `stock`.
set -eu
here=$(dirname "$0")
sh "$here/../../../build-aux/patch-engine.sh" "$1" lvm.c "$2"
version=$(sh "$here/patch.sh" "$2" "${3:-}")

# Debian's luaconf.h finds C modules by this header, which its packaging writes.
multiarch=$(${CC:-cc} -print-multiarch 2>/dev/null) || multiarch=$(gcc -print-multiarch 2>/dev/null) || true
echo "#define DEB_HOST_MULTIARCH \"$multiarch\"" >"$2/lua$version-deb-multiarch.h"

# Upstream's looks only in /usr/local, so it is given the folders where systems put modules.
if ! grep -q deb-multiarch "$2/luaconf.h"; then
    scripts='' libraries=''
    for folder in /usr/local/share /usr/local/lib /usr/share /opt/homebrew/share; do
        [ -d "${folder%/*}" ] || continue
        scripts="$scripts$folder/lua/$version/?.lua;$folder/lua/$version/?/init.lua;"
    done
    for folder in /usr/local/lib ${multiarch:+"/usr/lib/$multiarch"} /usr/lib64 /usr/lib /opt/homebrew/lib; do
        [ ! -d "$folder" ] || libraries="$libraries$folder/lua/$version/?.so;"
    done
    libraries=$libraries/usr/local/lib/lua/$version/loadall.so
    if [ "$version" = 5.1 ]; then
        scripts="./?.lua;${scripts%;}" libraries="./?.so;$libraries"
    else
        scripts="$scripts./?.lua;./?/init.lua" libraries="$libraries;./?.so"
    fi
    cat >>"$2/luaconf.h" <<END
#undef LUA_PATH_DEFAULT
#undef LUA_CPATH_DEFAULT
#define LUA_PATH_DEFAULT "$scripts"
#define LUA_CPATH_DEFAULT "$libraries"
END
fi
