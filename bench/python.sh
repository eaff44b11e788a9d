# shellcheck shell=bash
# The timed rows of python.bench and python-versions.bench.
# shellcheck source=lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
# shellcheck source=../tests/python/lib.sh
. "$VMTAP_SOURCE/tests/python/lib.sh"
export PYTHONHASHSEED=0

# compare ROUNDS COMMAND...: writes a column of ratios for each command, over pylint alone. In a
# command, WORK stands for the linter.
compare() {
    local work="'$PYTHON' '$VMTAP_SOURCE/bench/python.py' work" commands=("${@:2}")
    "$PYTHON" "$VMTAP_SOURCE/bench/python.py" "$1" "$work" "${commands[@]//WORK/$work}" \
        >ratios 2>errors || fail "$(cat errors)"
}

# ratio_of COLUMN
ratio_of() {
    cut -d ' ' -f "$1" ratios | median
}

# slowdown COLUMN: in percent.
slowdown() {
    calc "100 * $(ratio_of "$1") - 100"
}

# compare_with_cprofile ROUNDS: the columns are sampling, allocations, a trace and cProfile.
compare_with_cprofile() {
    compare "$1" 'vmtap record -o sampled.rec --python -- WORK' \
        'vmtap record -o allocations.rec --alloc=512k --python -- WORK' \
        'vmtap record -o traced.rec --trace --python -- WORK' 'WORK cProfile'
}
