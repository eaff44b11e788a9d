# shellcheck shell=bash
# What the tests of the example engine share.
# shellcheck source=../linking/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../linking/lib.sh"

# shellcheck disable=SC2034 # for the tests
{
    here=$VMTAP_SOURCE/tests/example
    programs=$VMTAP_SOURCE/examples/programs
}

need_tracer() {
    need_bpftrace readelf objdump
}

# Folded stacks without their files and lines, sorted.
names_only() {
    plain | LC_ALL=C sort
}

# Leaves out what only a recording shows: the frames of the collector, the compilers and the host.
calls_only() {
    sed 's/^event loop;//' | grep -vE '(^|;)\[(gc|compile)|^event loop ' | LC_ALL=C sort
}

# recorded_calls TINY-ARGUMENT... and traced_calls TINY-ARGUMENT...: the calls of each stack.
recorded_calls() {
    vmtap record --trace -o calls.rec -- tiny "$@" >/dev/null 2>record.log || fail "$(cat record.log)"
    folded calls.rec calls | calls_only
}

traced_calls() {
    vmtap script stacks --value calls -o calls.txt -- "${engine:-tiny}" "$@" >/dev/null 2>script.log ||
        fail "$(cat script.log)"
    names_only <calls.txt
}

# expect_only_stacks FILE REGEX: every folded stack of FILE is a whole match.
expect_only_stacks() {
    [ -s "$1" ] || fail "$1 holds no stack"
    ! grep -vE -m 5 "^($2|\[not sampled\]) [0-9]+\$" "$1" | cut -c -300 | grep . ||
        fail "$1 holds stacks that the program never had"
}
