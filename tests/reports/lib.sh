# shellcheck shell=bash
# shellcheck source=../lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

# expect_json QUERY EXPECTED COMMAND ARGUMENT...: `ms` turns nanoseconds into milliseconds.
expect_json() {
    need jq
    vmtap "$3" --json "${@:4}" >json
    expect_equal "$(jq -c "def ms: . / 1e6; walk(numbers += 0) | $1" json)" "$2" "$1 of ${*:3}"
}

# expect_folded EXPECTED ARGUMENT...: with | between the lines.
expect_folded() {
    vmtap export --format folded "${@:2}" >stacks
    expect_equal "$(paste -sd '|' stacks)" "$1" "folded ${*:2}"
}

# shellcheck disable=SC2034 # for the tests
views=(--functions --tree '--callers=*' --gc --alloc --tasks --counters --marks --compiles --threads)
