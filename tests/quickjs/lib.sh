# shellcheck shell=bash
# What the tests of vmtap-qjs share.
# shellcheck source=../lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

# Copies the scripts here, so that labels hold short file names.
use_scripts() {
    need vmtap-qjs
    cp "$VMTAP_SOURCE"/tests/quickjs/*.js .
}

use_workloads() {
    use_scripts
    [ -f /usr/share/nodejs/acorn/dist/acorn.mjs ] || skip "node-acorn is not installed"
    [ -f /usr/share/javascript/marked/marked.umd.js ] || skip "libjs-marked is not installed"
    cp "$VMTAP_SOURCE/docs/quickjs.md" page.md
}

# traced ARGUMENT...: traces vmtap-qjs into trace.rec, and prints the calls of each stack.
traced() {
    vmtap record --trace -o trace.rec -- vmtap-qjs "$@" >trace.out
    vmtap export --format folded --value calls trace.rec | LC_ALL=C sort
}

# Drops the calls that the engine makes on its own, which the text of calls.js does not show.
without_protocol_calls() {
    grep -Ev '(;Promise|\[Symbol\.[a-zA-Z]+\]|AsyncGenerator\.prototype\.return) [0-9]+$' |
        LC_ALL=C sort
}

# expect_json FILE FILTER: the jq filter must give true.
expect_json() {
    need jq
    [ "$(jq "$2" "$1")" = true ] || fail "<$2> is not true of $1: $(head -c 3000 "$1")"
}
