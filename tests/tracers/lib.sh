# shellcheck shell=bash
# What the tests of the tracers share.
# shellcheck source=../lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
programs=$VMTAP_SOURCE/tests/tracers/programs

# Reads folded stacks, and prints them in order with the frames of collections and compiles taken out.
# Only a recording names the innermost call past [cut].
comparable() {
    sed -E 's/;\[(gc|compile)[^];]*\]//g; s/\[cut\];.* /[cut] /' |
        awk '{ count = $NF; sub(/ [0-9]+$/, ""); sum[$0] += count }
             END { for (stack in sum) if (sum[stack]) print stack, sum[stack] }' | LC_ALL=C sort
}

# sum_of EXTENDED-REGEX FOLDED-FILE: the values of the stacks that match, added up.
sum_of() {
    sed -E 's/ \([^;]*\)//g' "$2" | { grep -E -- "($1) [0-9]+$" || true; } |
        awk '{ sum += $NF } END { printf "%.0f\n", sum }'
}

# expect_counts_of_the_recorder FOLDED-FILE [REGEX]: it holds the calls of mixed.lua; with REGEX,
# only the stacks that match are compared.
expect_counts_of_the_recorder() {
    vmtap record --trace -o recorder.rec -- vmtap-lua "$programs/mixed.lua" 2>recorder.log ||
        fail "$(cat recorder.log)"
    vmtap export --format folded --value calls recorder.rec | grep -e "${2:-}" | comparable >recorder
    grep -e "${2:-}" "$1" | comparable >tracer
    diff recorder tracer >differences ||
        fail "< is the recorder's, and > the tracer's: $(sed -E 's/^(.{80}).*(.{120})$/\1...\2/; 20q' differences)"

    # These follow from the program's text.
    expect_equal "$(sum_of ';fib' tracer)" 465 "calls of fib"
    expect_equal "$(sum_of '<main>;count_down' tracer)" 501 "tail calls"
    expect_equal "$(sum_of '<main>;coroutine.resume;worker;leaf' tracer)" 1000 "first halves"
    expect_equal "$(sum_of ';foreman;coroutine.resume;worker;leaf' tracer)" 900 "second halves"
    expect_equal "$(sum_of ';dive;\[cut\]' tracer)" 81 "calls beyond 1,024 frames"
}
