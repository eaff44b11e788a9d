#!/bin/bash
# nginx is under load for SOAK_SECONDS, while recorders at 10 kHz and tracers come and go. No request
# may fail, and no worker may die.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=nginx.sh
. "$VMTAP_SOURCE/tests/luajit/nginx.sh"

seconds=${SOAK_SECONDS:-600}
[[ $seconds =~ ^[1-9][0-9]*$ ]] || fail "SOAK_SECONDS must be a whole number, not <$seconds>"
export TEST_TIME_LIMIT=$((seconds + 300))

# A rest is long enough for the workers to drop their polls, so the next visitor changes them again.
visitors=("record" "script gc" "record --alloc=64k" "rest" "record" "killed" "script allocs" "stack")

visit_record() {
    vmtap record -p "${workers[0]}" -p "${workers[1]}" --interval 10kHz --duration 4s -o visit.rec "$@"
    vmtap report visit.rec* >visit.out
    expect_match visit.out checksum
}

visit_script() {
    vmtap script "$1" --duration 1s -o visit.out -p "${workers[round % 2]}"
}

visit_rest() {
    sleep 4
}

visit_killed() {
    vmtap record -p "${workers[round % 2]}" --interval 10kHz -o visit.rec &
    sleep 1
    kill -KILL $!
    wait $! || true
}

# A busy worker's stack may never hold still; it is the worker that must not mind.
visit_stack() {
    vmtap stack -p "${workers[round % 2]}" >visit.out || true
}

test_nginx_answers_every_request() {
    local round=0 end=$((SECONDS + seconds)) requests=0 visitor
    need_bpftrace
    start_nginx vmtap run --lua --
    while ((SECONDS < end)); do
        visitor=${visitors[round++ % ${#visitors[@]}]}
        rm -f visit.*
        # shellcheck disable=SC2086 # a function and its arguments
        visit_$visitor 2>notes &
        load_while $! || fail "<$visitor> failed: $(cat notes)"
        printf 'round %3d  %6d KiB resident  %s\n' "$round" \
            "$(awk '$1 == "VmRSS:" { print $2 }' "/proc/${workers[0]}/status")" "$visitor"
    done
    stop_nginx
    echo "$requests requests, none failed; $round visitors"
}

run_tests "$@"
