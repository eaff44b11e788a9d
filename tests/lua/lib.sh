# shellcheck shell=bash
# What the tests of Lua's versions and hosts share. Source it after ../lib.sh.

probed_lua=$VMTAP_BUILD/out/probed-lua/.libs
glue=$VMTAP_SOURCE/src/engines/lua

# source_of VERSION: the folder or tarball that this build patches.
source_of() {
    local digits=${1/./}
    sed -n "s/^LUA${digits#54}_SOURCE = //p" "$VMTAP_BUILD/GNUmakefile"
}

# need_library SONAME
need_library() {
    [ -f "$probed_lua/$1" ] || skip "the probed $1 was not built; try make engines"
}

# build_stock VERSION OUTPUT [COMPILER-FLAG...]: from the same source, with no patch.
build_stock() {
    sh "$glue/prepare.sh" "$(source_of "$1")" "$2.source" stock
    rm -f "$2.source"/{luac,print,onelua,ltests}.c
    printf '%s\n' "$2.source"/*.c |
        xargs -P 2 -I {} "$CC" -w -DLUA_USE_POSIX -DLUA_USE_DLOPEN "${@:3}" -c {} -o {}.o
    "$CC" -o "$2" "$2.source"/*.o -Wl,-E -lm -ldl
}

# calls RECORDING LABEL-REGEX: the calls of the stacks that end in that label.
calls() {
    vmtap export --format folded --value calls "$1" |
        awk -v end="(^|;)$2 [0-9]+\$" '$0 ~ end { sum += $NF } END { print sum + 0 }'
}

# interface LIBRARY: its name, then each symbol with its version and type, and the size of data.
interface() {
    readelf -d "$1" | grep SONAME
    readelf -W --dyn-syms "$1" |
        awk '$1 ~ /^[0-9]+:$/ && $7 != "UND" { print $8, $4, $5, ($4 == "OBJECT" ? $3 : "") }' | sort
}
