#!/bin/sh
# patch.sh FOLDER [stock|embed]: patches the Lua whose lua.h is in FOLDER, and prints its version.
#   stock  only prints the version
#   embed  is for a program's own copy: the glue goes into two of Lua's files, so the program's
#          build needs no change but the flags of `pkg-config vmtap`
set -eu
here=$(cd "$(dirname "$0")" && pwd) folder=${1:?usage: patch.sh FOLDER [stock|embed]}

stop() {
    echo "$0: $*" >&2
    exit 1
}

[ -f "$folder/lua.h" ] || stop "$folder has no lua.h"
version=5.$(sed -n 's/^#define LUA_VERSION_NUM[[:space:]]*50\([0-9]\).*/\1/p
    s/^#define LUA_VERSION_MINOR_N[[:space:]]*\([0-9]\).*/\1/p' "$folder/lua.h")
patch=$here/lua${version#5.4}.patch
if [ "${2:-}" != stock ]; then
    [ -f "$patch" ] || stop "$folder is not Lua 5.1, 5.3, 5.4 or 5.5"
    ! grep -q ltap.h "$folder/lstate.h" || stop "$folder is patched already"
    # With fuzz, a call could land in the wrong place and give wrong stacks.
    patch -s -f -p1 -F 0 -d "$folder" --dry-run <"$patch" >&2 ||
        stop "the patch for Lua $version does not apply to this release; nothing was changed"
    patch -s -f -p1 -F 0 -d "$folder" <"$patch"
fi
if [ "${2:-}" = embed ]; then
    cp "$here"/ltap*.h "$folder"
    # Before 5.1's macro getline.
    echo '#include <stdio.h>' >>"$folder/lzio.c"
    for file in "$here"/ltap*.c; do
        # A program that does not call luaL_openlibs() gets no module.
        case $file in */ltaplib.c) host=linit.c ;; *) host=lzio.c ;; esac
        cat "$file" >>"$folder/$host"
    done
fi
echo "$version"
