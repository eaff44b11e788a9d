#!/bin/bash
# The soak: lighttpd serves 100 requests a second for SOAK_MINUTES in all, while visitors come and go:
# for one half with nothing recording, and for the other with the flight recorder on. No request may
# fail, and the server's memory must stay flat.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=lighttpd.sh
. "$VMTAP_SOURCE/tests/unmodified/lighttpd.sh"

minutes=${SOAK_MINUTES:-30}
[[ $minutes =~ ^[1-9][0-9]*$ ]] || fail "SOAK_MINUTES must be a whole number of minutes, not <$minutes>"
batch=${SOAK_BATCH:-1000}
allowed_growth_kib=256
export TEST_TIME_LIMIT=$((minutes * 30 + 900))

# Each visitor stays for a few seconds, and checks that it saw the handler.
drivers=(
    "record --duration 4s"
    "record --trace --duration 1s"
    "killed"
    "record --trace=coarse --children --duration 1s"
    "record --alloc=64k --duration 1s"
    "stopped"
    "record --lines --allow-thread --duration 1s"
    "top"
    "killed --trace"
    "record --native --allow-thread --duration 1s"
)

# The server records itself, so the kernel's recorder is chosen.
tracers=(
    "record --duration 4s"
    "script profile"
    "record --trace --duration 1s"
    "script gc"
    "killed"
    "dump"
    "record --alloc=64k --duration 1s"
    "script calls"
)

expect_handler_in() {
    vmtap report "$1" >visit.out
    expect_match visit.out render_page
}

visit_record() {
    vmtap record -p "$server" -o visit.rec "$@"
    expect_handler_in visit.rec
}

visit_dump() {
    vmtap dump -p "$server" -o visit.rec
    expect_handler_in visit.rec
}

visit_top() {
    vmtap top -p "$server" --count 2 >visit.out
    expect_match visit.out render_page
}

# For longer than its lease.
visit_stopped() {
    vmtap record -p "$server" -o visit.rec --trace &
    wait_until test -e visit.rec
    sleep 1
    kill -STOP $!
    sleep 4
    kill -CONT $!
    wait $!
    expect_handler_in visit.rec
}

visit_script() {
    local expected=render_page
    [ "$1" != gc ] || expected=sweep
    vmtap script "$1" --duration 2s -o visit.out -p "$server"
    expect_match visit.out "$expected"
}

visit_killed() {
    local status=0
    vmtap record -p "$server" -o visit.rec "$@" &
    wait_until test -e visit.rec
    sleep 1
    kill -KILL $!
    wait $! 2>/dev/null || status=$?
    expect_equal "$status" 137 "the killed tracer's status"
}

# most_kib FIRST LAST: the largest resident size after those rounds.
most_kib() {
    sed -n "$1,$2p" resident | sort -n | tail -n 1
}

# soak VISITOR...
soak() {
    local visitors=("$@") round=0 end=$((SECONDS + minutes * 30)) requests=0
    local visitor tracer deadline early late
    # By then each visitor has come twice, and a flight recorder has begun to reuse its blocks.
    local warm_rounds=$((2 * $#))
    while ((SECONDS < end || round <= warm_rounds)); do
        visitor=${visitors[round++ % ${#visitors[@]}]}
        rm -f visit.rec visit.out
        # shellcheck disable=SC2086 # a function and its arguments
        visit_$visitor &
        tracer=$! deadline=$((SECONDS + 120))
        while kill -0 "$tracer" 2>/dev/null; do
            expect_equal "$(request "$batch" --rate 100/s)" "$batch" "right answers beside <$visitor>"
            requests=$((requests + batch))
            ((SECONDS < deadline)) || fail "<$visitor> did not leave"
        done
        wait "$tracer"
        awk '$1 == "VmRSS:" { print $2 }' "/proc/$server/status" >>resident
        printf 'round %3d  %6d KiB resident  %s\n' "$round" "$(tail -n 1 resident)" "$visitor"
    done
    stop_lighttpd
    early=$(most_kib 1 "$warm_rounds")
    late=$(most_kib $((warm_rounds + 1)) "$round")
    echo "$requests requests, none failed; $round tracers;" \
        "resident at most $early KiB in the first $warm_rounds rounds, and $late KiB after them"
    expect_between "$late" 1 $((early + allowed_growth_kib)) "resident KiB"
}

test_lighttpd_serves_every_request_in_flat_memory_while_it_is_driven() {
    need_probed_lua
    unpack_lighttpd
    start_lighttpd vmtap run --lua --
    soak "${drivers[@]}"
}

test_lighttpd_serves_every_request_in_flat_memory_while_it_records_itself() {
    need_root
    need bpftrace
    need_probed_lua
    unpack_lighttpd
    start_lighttpd vmtap record --lua --last 10s --interval 250us -o flight.rec --
    soak "${tracers[@]}"
    expect_handler_in flight.rec
}

run_tests "$@"
