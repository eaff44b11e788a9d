# shellcheck shell=bash
need vmtap-lua jq
use_luacheck
$CC -O2 -shared -fPIC -pthread -I"$VMTAP_BUILD/out/lua" -o bench.so "$VMTAP_SOURCE/bench/module.c"

# paired EXPRESSION [WRAPPER...]: sets `times`, `took` and `more` to its values. See paired.lua.
paired() {
    rm -rf rounds
    mkdir rounds
    MEASURE=$1 "${@:2}" vmtap-lua "$VMTAP_SOURCE/bench/paired.lua" "${luacheck[@]:?}" >paired.out
    # shellcheck disable=SC2034 # for the caller
    read -r times took more <paired.out
}

# sum_of JQ-EXPRESSION FILE...: over the descriptions of recordings.
sum_of() {
    vmtap report --json "${@:2}" | jq "[.files[] | $1] | add"
}
