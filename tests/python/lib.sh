# shellcheck shell=bash
# What the tests of the Python extension share. PYTHON names another interpreter than the build's.
# shellcheck source=../lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

programs=$VMTAP_SOURCE/tests/python
: "${PYTHON:=$(sed -n 's/^PYTHON = //p' "$VMTAP_BUILD/GNUmakefile")}"
unset PYTHONPATH
export PYTHONDONTWRITEBYTECODE=1

need_python() {
    not_under '' "a stock Python cannot load the extension"
    [ -n "$PYTHON" ] || skip "the Python extension was not built"
}

# record [OPTION...] PROGRAM.py [ARGUMENT...]: into vmtap.rec, with ./stdout and ./stderr.
record() {
    local options=()
    need_python
    while [[ $1 != *.py ]]; do
        options+=("$1")
        shift
    done
    expect_status 0 vmtap record --python "${options[@]}" -- "$PYTHON" "$programs/$1" "${@:2}"
}

# balances ARGUMENT...: Python's, under `vmtap check`.
balances() {
    need_python
    expect_status 0 vmtap check --python -- "$PYTHON" "$@"
    expect_match stderr '^vmtap: balanced'
}

# loaded ARGUMENT...: runs Python with the extension and no listener.
loaded() {
    need_python
    vmtap run --python -- "$PYTHON" "$@"
}

# expect_share FOLDED-FILE PART-REGEX WHOLE-REGEX LOW HIGH: in percent.
expect_share() {
    expect_between "$(awk "BEGIN { print 100 * $(total "$1" "$2") / $(total "$1" "$3") }")" \
        "$4" "$5" "the share of <$2> in <$3>"
}
