# shellcheck shell=bash
# Runs the tests of one file, and prints TAP. What a test prints goes to standard error.
#
# A test runs in an empty folder of its own, and fails at its first failed command, or after
# TEST_TIME_LIMIT seconds (300). Its processes end with it. If it fails, its folder is kept.

# not_here REASON: skips the test, or from the top level the whole file, even under CI=true. It is
# for what nothing that could be installed would mend.
not_here() {
    if [ -n "${tap_folder:-}" ]; then
        echo "$*" >"$tap_folder.skip"
    elif [[ $0 == *.test ]]; then
        echo "1..0 # SKIP $*"
        exit 0
    else
        echo "skipped: $*" >&2
    fi
    exit 77
}

end_own_jobs() {
    local job
    for job in $(jobs -p); do
        kill -KILL "$job" 2>/dev/null || true
    done
}

# The processes that have inherited the test's mark, which a daemon keeps when it leaves its group.
tap_marked() {
    grep -lsaF "TEST_${tap_folder##*.}=running" /proc/[0-9]*/environ | cut -d / -f 3
}

tap_end_everything() {
    # shellcheck disable=SC2046 # one word for each process
    kill -KILL -- "-$tap_test" $(tap_marked) 2>/dev/null
}

# Ends the test at its limit, giving its traps a moment.
tap_watch() {
    sleep "$tap_limit"
    echo "failed: still running after $tap_limit s" | tee "$tap_folder.late"
    ps -o pid,stat,time,args -p "$(tap_marked | paste -sd , -)"
    kill -TERM -- "-$tap_test"
    sleep 2
    kill -KILL -- "-$tap_test"
}

tap_interrupt() {
    kill -KILL -- "-$tap_watcher"
    tap_end_everything
    echo "Bail out! Interrupted; the test's folder is $tap_folder"
    exit 130
}

# tap_run FUNCTION: sets tap_status. Job control gives each job a process group, and leaves it
# able to receive SIGINT.
tap_run() {
    set -m
    (
        set +m -eE -o pipefail
        trap 'echo "failed at ${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND" >&2' ERR
        trap end_own_jobs EXIT
        export "TEST_${tap_folder##*.}=running"
        cd "$tap_folder"
        "$1"
    ) </dev/null >&2 &
    tap_test=$!
    tap_watch </dev/null >&2 2>/dev/null &
    tap_watcher=$!
    set +m
    disown "$tap_watcher"
    trap tap_interrupt INT TERM HUP
    wait "$tap_test" 2>/dev/null
    tap_status=$?
    trap - INT TERM HUP
    kill -KILL -- "-$tap_watcher" "-$tap_test" 2>/dev/null
}

# run_tests [FUNCTION...]: by default, every function whose name begins with test_.
run_tests() {
    local tap_name tap_folder tap_test tap_watcher tap_status tap_number=0 tap_failed=0
    local tap_limit=${TEST_TIME_LIMIT:-300}
    # shellcheck disable=SC2046 # one word for each test
    [ $# -gt 0 ] || set -- $(compgen -A function test_)
    [ $# -gt 0 ] || { echo "Bail out! $0 defines no test" && exit 1; }
    for tap_name; do
        declare -F "$tap_name" >/dev/null || { echo "Bail out! There is no test $tap_name" && exit 1; }
    done
    echo "1..$#"
    for tap_name; do
        tap_number=$((tap_number + 1))
        tap_folder=$(mktemp -d "${TMPDIR:-/tmp}/vmtap-test.XXXXXX") || exit
        tap_run "$tap_name"
        [ ! -e "$tap_folder.late" ] || tap_status=late
        if [ "$tap_status" = 0 ]; then
            echo "ok $tap_number - $tap_name"
            rm -rf "$tap_folder"
        elif [ "$tap_status" = 77 ] && [ -e "$tap_folder.skip" ]; then
            echo "ok $tap_number - $tap_name # SKIP $(head -n 1 "$tap_folder.skip")"
            rm -rf "$tap_folder"
        else
            tap_end_everything
            echo "not ok $tap_number - $tap_name"
            [ "$tap_status" != late ] || echo "# it was ended after $tap_limit s"
            echo "# its folder is $tap_folder"
            tap_failed=1
        fi
        rm -f "$tap_folder.skip" "$tap_folder.late"
    done
    return "$tap_failed"
}
