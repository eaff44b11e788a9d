# shellcheck shell=bash
# What the tests of `vmtap list`, `vmtap script` and the bpftrace scripts share.
# shellcheck source=../lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
here=$VMTAP_SOURCE/tests/bpftrace
unset SUDO_UID SUDO_GID

# build_engine OUTPUT [FLAG...]: engine.c, with probes only.
build_engine() {
    $CC -O2 -DVMTAP_PROBES_ONLY "${vmtap_includes[@]}" -pthread "${@:2}" -o "$1" "$here/engine.c"
}

# figure FILE KEY-REGEX COLUMN: of the first such row of a table, in ns, bytes or ones.
figure() {
    KEY=$2 awk -F '  +' -v column="$3" '
        BEGIN {
            unit["us"] = 1e3; unit["ms"] = 1e6; unit["s"] = 1e9
            unit["KiB"] = 1024; unit["MiB"] = 1024 * 1024
        }
        $0 ~ "  " ENVIRON["KEY"] {
            sub(/^ +/, ""); gsub(/,/, ""); split($column, part, " ")
            printf "%.0f\n", part[1] * (part[2] in unit ? unit[part[2]] : 1)
            exit
        }' "$1"
}

# attach NAME PID SCRIPT [OPTION...]: traces into NAME.out, in the background, and sets $tracer.
attach() {
    vmtap script "${@:3}" -p "$2" -o "$1.out" 2>"$1.err" &
    tracer=$!
    wait_until is_ready "$1.err" "$tracer"
}

is_ready() {
    grep -qs 'tracing process' "$1" && return
    kill -0 "$2" || fail "the tracer has gone: $(cat "$1")"
    return 1
}

interrupt() {
    kill -INT "$1"
    wait "$1"
}

# alone PATH ARGUMENT...: a script, as its first line runs it, with tracefs in a namespace of its own.
alone() {
    # shellcheck disable=SC2016 # for the inner shell
    unshare --mount sh -c '
        test -d /sys/kernel/tracing/events || mount -t tracefs tracefs /sys/kernel/tracing
        exec "$@"' sh "$@"
}

# From 2.41, glibc waits inside a function that it does not export, so only an address is known.
expect_native_wait() {
    if getconf GNU_LIBC_VERSION | awk -F . '{ exit $2 < 41 }'; then
        expect_match stdout '\[native\] (0x[0-9a-f]+$|.*(wait|syscall_cancel))'
    else
        expect_match stdout '\[native\] .*wait'
    fi
}
