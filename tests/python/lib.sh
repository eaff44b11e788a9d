# shellcheck shell=bash
# What the tests of the Python extension share.
# For another Python than the build's, with its own pip install, set PYTHON and OTHER_PYTHON=1.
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

# need_module NAME PACKAGE
need_module() {
    ! "$PYTHON" -c "import $1" 2>/dev/null || return 0
    [ -z "${OTHER_PYTHON:-}" ] || not_here "this Python has no $1"
    skip "$2 is not installed"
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

# conda_forge PACKAGE...: prints the folder of an environment with them, which is kept in the cache.
conda_forge() {
    local folder=${VMTAP_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/vmtap}/conda/${1/=/-}
    [ -f "$folder/complete" ] || {
        rm -rf "$folder"
        micromamba create -qy -p "$folder" -c conda-forge "$@" >&2 && touch "$folder/complete"
    } || return
    echo "$folder"
}

# use_conda_forge PACKAGE: makes that the Python of the tests.
use_conda_forge() {
    need_python
    need micromamba
    PYTHON=$(conda_forge "$1" pip setuptools)/bin/python
    export PYTHON OTHER_PYTHON=1
}

# install_with_pip [FOLDER]
# shellcheck disable=SC2120 # other files name folders
install_with_pip() {
    "$PYTHON" -m pip install -q --root-user-action ignore --no-build-isolation --no-index \
        --force-reinstall "${1:-$VMTAP_BUILD/out/python/source}"
}
