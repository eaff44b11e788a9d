# shellcheck shell=bash
# Targets for `vmtap stack`, for the tests and the benchmark.

end_target() {
    [ -z "${target:-}" ] || { kill -KILL "$target" && wait "$target"; } 2>/dev/null || true
    target=
}

# start COMMAND...: ends the last target, and sets `target` once this one prints `ready`. Its input
# is descriptor 9.
start() {
    need_feature VMT_LINUX "what only Linux has"
    end_target
    start_target "$@"
}

# build_toy [FLAG...]: ./engine, and its plug-in ./toy.so with those flags.
# shellcheck disable=SC2154,SC2086,SC2120 # tests/lib.sh has the arrays, and the flags are words
build_toy() {
    local source=$VMTAP_SOURCE/tests/stack/engine.c
    [ -e engine ] || $CC $CFLAGS $LDFLAGS "${vmtap_includes[@]}" "$source" "${vmtap_shared[@]}" -o engine
    $CC -O1 -DVMTAP_PLUGIN -shared -fPIC "$@" "${vmtap_includes[@]}" "$source" -o toy.so
}

# dump_core: ./core, of the target.
dump_core() {
    need gcore
    need_feature VMT_LIBELF libelf
    not_under address "a core has terabytes"
    not_under thread "a core has terabytes"
    gcore -o dump "$target" >gcore.log 2>&1 || skip "gcore cannot attach here"
    mv "dump.$target" core
}

# frames: reads JSON, and prints `NAME:LINE ...` for each thread, with ` < ` before a resumer.
frames() {
    jq -r '.stacks[] | select(.threads != []) | [.threads[] | [.frames[] |
        (.label | sub(" \\(.*"; "")) + (if .line_is_exact then ":\(.line)" else "" end)] |
        join(" ")] | join(" < ")'
}

# start_hang lua|js HOW
start_hang() {
    [ -d "$VMTAP_BUILD/out/walkers" ] || skip "this build has no plug-ins"
    if [ "$1" = lua ]; then
        need vmtap-lua
        start vmtap-lua "$VMTAP_SOURCE/tests/stack/hang.lua" "$2"
    else
        need vmtap-qjs
        start vmtap-qjs --std "$VMTAP_SOURCE/tests/stack/hang.js" "$2"
    fi
}
