# shellcheck shell=bash
# build_lua OUTPUT COMPILER stock|probes|default: a Lua whose flags differ only in vmtap's.
build_lua() {
    local output=$1 compiler=$2 build=$3 folder=$1.source
    local glue=$VMTAP_SOURCE/src/engines/lua
    local flags=(-std=gnu11 -O2 -w -DLUA_COMPAT_5_3 -DLUA_USE_LINUX '-Dluai_makeseed(L)=42'
        -I"$folder" -I"$glue" "${vmtap_includes[@]:?}")
    local libraries=(-lm -ldl)
    [ -n "${LUA_SOURCE:-}" ] || skip "this build has no Lua source"
    sh "$glue/prepare.sh" "$LUA_SOURCE" "$folder" "$build"
    rm -f "$folder"/{luac,onelua,ltests}.c
    [ "$build" = stock ] || cp "$glue"/*.c "$folder"
    [ "$build" != probes ] || flags+=(-DVMTAP_PROBES_ONLY)
    [ "$build" != default ] || libraries+=("${vmtap_static[@]:?}")
    printf '%s\n' "$folder"/*.c |
        xargs -P "$(nproc)" -I {} "$compiler" "${flags[@]}" -c {} -o {}.o
    "$compiler" -o "$output" "$folder"/*.o -Wl,-E "${libraries[@]}"
}
