# shellcheck shell=bash
# What every benchmark sources. It runs in a scratch folder, and prints its figures with `row`.
# shellcheck source=../tests/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../tests/lib.sh"
set -e -o pipefail

missed=0
scratch=$(mktemp -d "${TMPDIR:-/tmp}/vmtap-bench.XXXXXX")
cd "$scratch"
trap 'status=$?; end_own_jobs; rm -rf "$scratch"; exit $((status ? status : missed))' EXIT

# A figure is a number, or for one that was timed MEDIAN:LOW:HIGH. Its spread, from LOW to HIGH,
# holds the true median 99 times in 100, or is the whole range of fewer than 12 values.

# median: reads a number on each line, and prints a figure.
median() {
    sort -g | awk '
        { v[NR] = $1 }
        END {
            edge = int((NR + 1) / 2 - 1.29 * sqrt(NR))
            if (edge < 1) edge = 1
            printf "%.9f:%.9f:%.9f\n", (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2,
                v[edge], v[NR + 1 - edge]
        }'
}

# calc EXPRESSION: in awk, over figures. The result's spread covers every mix of their ends.
calc() {
    local middle=$1 corners=("$1") number='-?[0-9.]+' before='^|[^0-9.)-]|[0-9.)]-' figure low high
    while [[ $middle =~ ($before)(($number):($number):($number)) ]]; do
        figure=${BASH_REMATCH[2]} low=${BASH_REMATCH[4]} high=${BASH_REMATCH[5]}
        middle=${middle//"$figure"/(${BASH_REMATCH[3]})}
        corners=("${corners[@]//"$figure"/($low)}" "${corners[@]//"$figure"/($high)}")
    done
    awk "function take(x) { if (x < low) low = x; if (x > high) high = x }
        BEGIN {
            low = high = ($middle)
            printf \"%.6f\", low
            $(printf 'take(%s);' "${corners[@]}")
            if (${#corners[@]} > 1) printf \":%.6f:%.6f\", low, high
        }"
}

# row MEASURE FIGURE UNIT [at-most|at-least TARGET]: a target is missed if the whole spread is.
# shellcheck disable=SC2034 # the trap reads `missed`
row() {
    awk -v measure="$1" -v figure="$2" -v unit="$3" -v way="${4:-}" -v target="${5:-}" '
        function meets(x) { return way == "at-most" ? x + 0 <= target + 0 : x + 0 >= target + 0 }
        BEGIN {
            if (split(figure, v, ":") == 3) spread = sprintf("[%.2f, %.2f]", v[2], v[3])
            else v[2] = v[3] = v[1]
            if (v[1] !~ /^-?[0-9.]/) verdict = "MISSED"
            else if (meets(v[1])) verdict = "met"
            else verdict = meets(v[2]) || meets(v[3]) ? "within the noise" : "MISSED"
            goal = way ? sprintf("%s %g: %s", way, target, verdict) : ""
            sub("-", " ", goal)
            printf "  %-62s %11.2f %-10s %-18s %s\n", measure, v[1], unit, spread, goal
            exit way && verdict == "MISSED"
        }' || missed=1
}

# instructions COMMAND...: as callgrind counts them. Status 1 is luacheck's for warnings.
instructions() {
    valgrind --tool=callgrind --callgrind-out-file=callgrind.out "$@" >/dev/null 2>callgrind.log ||
        [ $? = 1 ]
    awk '/^(summary|totals):/ { print $2; exit }' callgrind.out
}

# each COUNT COMMAND...: the instructions of one of the rounds that its last argument counts.
each() {
    calc "($(instructions "${@:2}" $((2 * $1))) - $(instructions "${@:2}" "$1")) / $1"
}

# seconds COMMAND...: its wall time.
seconds() {
    local start=$EPOCHREALTIME
    "$@" >/dev/null 2>seconds.log || [ $? = 1 ] || fail "$*: $(cat seconds.log)"
    calc "$EPOCHREALTIME - $start"
}

# ratio ROUNDS BASE OTHER: the figure of OTHER / BASE over interleaved rounds. Both are commands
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

# sum_of JQ-EXPRESSION FILE...: over the descriptions of recordings.
sum_of() {
    vmtap report --json "${@:2}" | jq "[.files[] | $1] | add"
}

# kilohertz_of FILE...: their samples, over the time that these stand for.
kilohertz_of() {
    calc "1e6 * $(sum_of .samples "$@") / $(vmtap export --format folded "$@" | total - .)"
    echo
}

# achieved KILOHERTZ LEAST: the row for the recordings rounds/N.rec, in ten groups.
achieved() {
    row "  of $1 kHz it achieves" "$(for digit in {0..9}; do kilohertz_of rounds/*"$digit".rec; done |
        median)" kHz at-least "$2"
}
