# shellcheck shell=bash
need vmtap-lua jq
use_luacheck
$CC -O2 -shared -fPIC -pthread -I"$VMTAP_BUILD/out/lua" -o bench.so "$VMTAP_SOURCE/bench/module.c"

# paired EXPRESSION [WRAPPER...]: sets `times`, `took`, `more` and `whole` to its values. See paired.lua.
paired() {
    rm -rf rounds
    mkdir rounds
    MEASURE=$1 "${@:2}" vmtap-lua "$VMTAP_SOURCE/bench/paired.lua" "${luacheck[@]:?}" >paired.out
    # shellcheck disable=SC2034 # for the caller
    read -r times took more whole <paired.out
}

# sampled MEASURE KILOHERTZ WORK MOST-PERCENT LEAST-KILOHERTZ: the rows of one rate.
sampled() {
    paired "beside_floor($2, $3)"
    row "$1" "$(calc "100 * ($times - 1)")" % at-most "$4"
    row "  a thread that only keeps that time slows it by" "$(calc "100 * ($more - 1)")" %
    row "  the whole process takes more CPU time by" "$(calc "100 * ($whole - 1)")" %
    achieved "$2" "$5"
}
