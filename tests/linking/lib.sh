# shellcheck shell=bash
# What the tests of building and linking share.
# shellcheck source=../lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

# shellcheck disable=SC2034 # for the tests
here=$VMTAP_SOURCE/tests/linking

need_notes() {
    need_sdt
    need readelf objdump
}

need_plain_library() {
    not_under '' "these tests choose their own flags, which this library does not link with"
}

# notes FILE: prints `PROVIDER NAME LOCATION SEMAPHORE OPERAND...` for each site.
notes() {
    readelf -n "$1" | awk '
        $1 == "Provider:" { provider = $2 }
        $1 == "Name:" { name = $2 }
        $1 == "Location:" { gsub(/,/, ""); location = $2; semaphore = $6 }
        $1 == "Arguments:" { $1 = ""; print provider, name, location, semaphore $0 }'
}

# start_tracer PROGRAM: returns once every probe is attached. Its probes must name only files that
# the test made, so that it sees no other process. stop_tracer leaves its output in ./traced.
start_tracer() {
    : >traced
    BPFTRACE_MAX_PROBES=2048 BPFTRACE_MAX_BPF_PROGS=2048 \
        bpftrace -B line -e "BEGIN { printf(\"attached\\n\"); } $1" >traced 2>tracer.log &
    tracer=$!
    wait_until tracer_has_begun
    grep -q '^attached' traced || fail "bpftrace: $(cat tracer.log)"
}

tracer_has_begun() {
    grep -q '^attached' traced || ! kill -0 "$tracer" 2>/dev/null
}

# bpftrace 0.17 misses a signal that comes while it is not waiting for output.
stop_tracer() {
    while kill -INT "$tracer" 2>/dev/null; do
        timeout 60 tail --pid "$tracer" -s 0.1 -f /dev/null || true
    done
    wait "$tracer" || fail "bpftrace: $(cat tracer.log)"
}

# traced KEY: the value that the tracer printed for a map's key, such as `@calls[gcc]`.
traced() {
    awk -v key="$1:" 'index($0, key) == 1 { print $NF }' traced
}
