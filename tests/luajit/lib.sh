# shellcheck shell=bash
# What the tests of LuaJIT share.
# shellcheck source=../lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

need vmtap-luajit
not_under '' "LuaJIT's own allocator and machine code are hidden from it"
# shellcheck disable=SC2034 # for the tests
probed_library=$VMTAP_BUILD/out/probed-lua/.libs/libluajit-5.1.so.2
export LUA_PATH="$VMTAP_BUILD/out/luajit/src/?.lua;$VMTAP_SOURCE/tests/luajit/?.lua;;"

# stacks RECORDING [VALUE]: leaves its plain stacks in ./stacks, from the main chunk's callees on.
stacks() {
    folded "$@" | sed -E 's/^(luajit[^;]*;)?(<C function>;)?<main>;//' >stacks
}

# sample [RECORD-OPTION...]: runs standard input as a.lua at 5 kHz, and leaves ./stacks and ./output.
# shellcheck disable=SC2120 # other files give options
sample() {
    cat >a.lua
    vmtap record --interval 200us "$@" -- vmtap-luajit a.lua >output 2>notes
    stacks vmtap.rec
    expect_no_match stacks '\[unknown\]'
}

# expect_most PART-REGEX WHOLE-REGEX PERCENT: of the lines of ./stacks.
expect_most() {
    local whole
    whole=$(total stacks "$2")
    [ "$whole" -gt 0 ] || fail "no stack matches <$2>: $(cat stacks)"
    [ $((100 * $(total stacks "$1") / whole)) -ge "$3" ] ||
        fail "<$1> has less than $3% of <$2>: $(cat stacks)"
}
