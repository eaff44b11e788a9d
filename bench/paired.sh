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

# sum_of JQ-EXPRESSION FILE...: over the descriptions of recordings.
sum_of() {
    vmtap report --json "${@:2}" | jq "[.files[] | $1] | add"
}

# kilohertz_of FILE...: their samples, over the time that these stand for.
kilohertz_of() {
    calc "1e6 * $(sum_of .samples "$@") / $(vmtap export --format folded "$@" | total - .)"
    echo
}

# sampled MEASURE KILOHERTZ WORK MOST-PERCENT LEAST-KILOHERTZ: the rows of one rate.
sampled() {
    paired "beside_floor($2, $3)"
    row "$1" "$(calc "100 * ($times - 1)")" % at-most "$4"
    row "  a thread that only keeps that time slows it by" "$(calc "100 * ($more - 1)")" %
    row "  the whole process takes more CPU time by" "$(calc "100 * ($whole - 1)")" %
    row "  of $2 kHz it achieves" "$(for digit in {0..9}; do kilohertz_of rounds/*"$digit".rec; done |
        median)" kHz at-least "$5"
}
