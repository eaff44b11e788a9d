# shellcheck shell=bash
# What every benchmark sources. It runs in a scratch folder, and prints its figures with `row`.
# shellcheck source=../tests/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../tests/lib.sh"
set -e -o pipefail

missed=0
scratch=$(mktemp -d "${TMPDIR:-/tmp}/vmtap-bench.XXXXXX")
cd "$scratch"
trap 'status=$?; end_own_jobs; rm -rf "$scratch"; exit $((status ? status : missed))' EXIT

# calc EXPRESSION
calc() {
    awk "BEGIN { printf \"%.6f\", ($1) }"
}

# row MEASURE VALUE UNIT [at-most|at-least TARGET]
row() {
    local verdict=
    if [ $# -gt 3 ]; then
        verdict=met
        # shellcheck disable=SC2034 # the trap reads it
        awk -v v="$2" -v t="$5" -v way="$4" 'BEGIN { exit !(way == "at-most" ? v <= t : v >= t) }' ||
            verdict=MISSED missed=1
        verdict="${4/-/ } $(printf %g "$5"): $verdict"
    fi
    printf '  %-62s %11.2f %-10s %s\n' "$1" "$2" "$3" "$verdict"
}

median() {
    sort -g | awk '{ v[NR] = $1 } END { print (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2 }'
}

# instructions COMMAND...: as callgrind counts them. Status 1 is luacheck's for warnings.
instructions() {
    valgrind --tool=callgrind --callgrind-out-file=callgrind.out "$@" >/dev/null 2>callgrind.log ||
        [ $? = 1 ]
    awk '/^(summary|totals):/ { print $2; exit }' callgrind.out
}

# seconds COMMAND...: its wall time.
seconds() {
    local start=$EPOCHREALTIME
    "$@" >/dev/null 2>seconds.log || [ $? = 1 ] || fail "$*: $(cat seconds.log)"
    calc "$EPOCHREALTIME - $start"
}

# ratio ROUNDS BASE OTHER: the median of OTHER / BASE over interleaved rounds. Both are commands
# that print one number. They take turns at going first.
ratio() {
    local round base other
    for ((round = 0; round < $1; round++)); do
        if ((round % 2)); then
            other=$($3) base=$($2)
        else
            base=$($2) other=$($3)
        fi
        calc "$other / $base"
        echo
    done | median
}
