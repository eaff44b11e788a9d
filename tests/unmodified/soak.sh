#!/bin/bash
# The soak: lighttpd serves 100 requests a second for SOAK_MINUTES with the flight recorder on, while
# tracers come and go. No request may fail, and the server's memory must stay flat.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=lighttpd.sh
. "$VMTAP_SOURCE/tests/unmodified/lighttpd.sh"

minutes=${SOAK_MINUTES:-30}
[[ $minutes =~ ^[1-9][0-9]*$ ]] || fail "SOAK_MINUTES must be a whole number of minutes, not <$minutes>"
batch=1000
allowed_growth_kib=1024

# Each visitor stays for a few seconds, and checks that it saw the handler.
visitors=(
    "record --duration 4s"
    "script profile"
    "record --trace --duration 1s"
    "script gc"
    "killed"
    "record --alloc=64k --duration 1s"
    "script calls"
)

visit_record() {
    vmtap record -p "$server" -o visit.rec "$@"
    vmtap report visit.rec >visit.out
    expect_match visit.out render_page
}

visit_script() {
    local expected=render_page
    [ "$1" != gc ] || expected=sweep
    timeout --foreground --preserve-status -s INT 8 vmtap script "$1" -o visit.out -p "$server"
    expect_match visit.out "$expected"
}

visit_killed() {
    local status=0
    timeout --foreground -s KILL 3 vmtap record -p "$server" -o visit.rec || status=$?
    expect_equal "$status" 137 "the killed tracer's status"
}

# most_kib FIRST LAST: the largest resident size after those rounds.
most_kib() {
    sed -n "$1,$2p" resident | sort -n | tail -n 1
}

test_lighttpd_serves_every_request_in_flat_memory() {
    local round=0 end=$((SECONDS + minutes * 60)) visitor load early late
    need_root
    need bpftrace
    need_probed_lua
    unpack_lighttpd
    start_lighttpd vmtap record --lua --last 10s -o flight.rec --
    # The early measure must follow a visit of each kind.
    while ((SECONDS < end || round <= ${#visitors[@]})); do
        visitor=${visitors[round++ % ${#visitors[@]}]}
        request "$batch" --rate 100/s >answered &
        load=$!
        rm -f visit.rec visit.out
        # shellcheck disable=SC2086 # a function and its arguments
        visit_$visitor
        wait "$load"
        expect_equal "$(cat answered)" "$batch" "right answers beside <$visitor>"
        awk '$1 == "VmRSS:" { print $2 }' "/proc/$server/status" >>resident
        printf 'round %3d  %6d KiB resident  %s\n' "$round" "$(tail -n 1 resident)" "$visitor"
    done
    stop_lighttpd
    vmtap report flight.rec >flight.out
    expect_match flight.out render_page

    early=$(most_kib 1 "${#visitors[@]}")
    late=$(most_kib $((${#visitors[@]} + 1)) "$round")
    echo "$((round * batch)) requests, none failed; $round tracers;" \
        "resident at most $early KiB in the first ${#visitors[@]} rounds, and $late KiB after them"
    expect_between "$late" 1 $((early + allowed_growth_kib)) "resident KiB"
}

run_tests "$@"
