# shellcheck shell=bash
# What every shell test sources. A test defines functions named test_BEHAVIOUR and ends with
# `run_tests "$@"`; tap.sh says how they run.
#
# By hand, from the source folder: bash tests/NAME.test [test_BEHAVIOUR...]
set -u
: "${VMTAP_SOURCE:=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)}"
: "${VMTAP_BUILD:=$VMTAP_SOURCE/build}"
: "${CC:=cc}" "${CFLAGS:=-O2 -g}" "${LDFLAGS:=}" "${PROBES_BACKEND:=sdt}"
export PATH=$VMTAP_BUILD/out:$PATH:/usr/sbin:/sbin
# A make that a test starts is no part of the one that started the test.
unset MAKEFLAGS MFLAGS MAKELEVEL
# shellcheck source=tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/tap.sh"

# The flags that compile a program against this build's headers, and link it to its library.
# shellcheck disable=SC2034 # for the tests
{
    vmtap_includes=(-I"$VMTAP_SOURCE/include" -I"$VMTAP_BUILD/out/include")
    vmtap_static=("$VMTAP_BUILD/out/.libs/libvmtap.a" -pthread)
    vmtap_shared=(-L"$VMTAP_BUILD/out/.libs" "-Wl,-rpath,$VMTAP_BUILD/out/.libs" -lvmtap -pthread)
}

fail() {
    echo "failed: $*" >&2
    exit 1
}

# skip REASON. Under CI=true everything is installed, so a skip is a failure.
skip() {
    [ "${CI:-}" != true ] || fail "would skip: $*"
    not_here "$*"
}

need() {
    local program
    for program; do
        command -v "$program" >/dev/null || skip "$program is not installed or was not built"
    done
}

need_root() {
    [ "$(id -u)" = 0 ] || skip "tracing needs root"
}

# need_feature MACRO WHAT: configure has defined MACRO.
need_feature() {
    grep -q "^#define $1 " "$VMTAP_BUILD/config.h" || skip "this build lacks $2"
}

need_sdt() {
    [ "$PROBES_BACKEND" = sdt ] || skip "this build has no sys/sdt.h probes"
}

# The command can find the probes in a file or a process.
need_probes() {
    need_sdt
    need_feature VMT_LINUX "what only Linux has"
    need_feature VMT_LIBELF libelf
}

# need_bpftrace [PROGRAM...]
# shellcheck disable=SC2120 # other files name programs
need_bpftrace() {
    need_probes
    need_root
    need bpftrace "$@"
    bpftrace -e 'BEGIN { exit(); }' >/dev/null 2>&1 || skip "bpftrace cannot load programs here"
}

need_x86_64() {
    [ "$(uname -m)" = x86_64 ] || not_here "this test is for x86-64"
}

# not_under SANITIZER REASON
not_under() {
    [[ $CFLAGS != *-fsanitize=$1* ]] || not_here "under this sanitizer, $2"
}

# start_target COMMAND...: sets `target` once it prints `ready`. Its input is descriptor 9.
start_target() {
    rm -f input
    mkfifo input
    : >output
    "$@" <input >output &
    # shellcheck disable=SC2034 # for the caller
    target=$!
    exec 9>input
    wait_until grep -q ready output
}

# expect_equal ACTUAL EXPECTED [WHAT]
expect_equal() {
    [ "$1" = "$2" ] || fail "${3:-value}: expected <$2>, got <$1>"
}

# expect_between ACTUAL LOW HIGH [WHAT]
expect_between() {
    awk -v v="$1" -v low="$2" -v high="$3" 'BEGIN { exit !(v != "" && v >= low && v <= high) }' ||
        fail "${4:-value}: expected $2 to $3, got <$1>"
}

# expect_match FILE EXTENDED-REGEX, and its opposite
expect_match() {
    grep -aEq -- "$2" "$1" || fail "no line of $1 matches <$2>; it begins: $(head -n 40 "$1")"
}

expect_no_match() {
    [ -f "$1" ] || fail "there is no $1"
    ! grep -aE -m 5 -- "$2" "$1" || fail "$1 matches <$2>"
}

# expect_line FILE LINE
expect_line() {
    grep -aFxq -- "$2" "$1" || fail "$1 lacks <$2>; it begins: $(head -n 40 "$1" | cut -c -300)"
}

# expect_status STATUS COMMAND...: leaves the command's output in ./stdout and ./stderr.
expect_status() {
    local expected=$1 status=0
    shift
    "$@" >stdout 2>stderr || status=$?
    [ "$status" = "$expected" ] || fail "$* gave status $status, not $expected: $(cat stderr)"
}

# expect_error STATUS EXTENDED-REGEX VMTAP-ARGUMENT...
expect_error() {
    expect_status "$1" vmtap "${@:3}"
    expect_match stderr "$2"
}

# wait_until COMMAND...: for up to a minute.
wait_until() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        [ "$SECONDS" -lt "$deadline" ] || fail "timed out waiting for: $*"
        sleep 0.05
    done
}

# compose FILE [LINE...]: writes the recording that the lines describe (tests/reports/compose.c).
# Without lines, the description is on standard input.
compose() {
    if [ $# -gt 1 ]; then printf '%s\n' "${@:2}"; else cat; fi | "$VMTAP_BUILD/out/tests/compose" "$1"
}

# plain [FOLDED-FILE...]: the stacks without each frame's file and line.
# shellcheck disable=SC2120 # other files name files
plain() {
    sed -E 's/ \([^;]*\)//g' "$@"
}

# folded RECORDING [VALUE]: its plain stacks, in order.
folded() {
    vmtap export --format folded --value "${2:-time}" "$1" | plain | LC_ALL=C sort
}

# total FOLDED-FILE EXTENDED-REGEX: the sum of the lines that match.
total() {
    { grep -aE -- "$2" "$1" || true; } | awk '{ sum += $NF } END { printf "%.0f\n", sum }'
}

# value_of FOLDED-FILE STACK
value_of() {
    STACK=$2 awk '{ value = $NF; sub(/ [0-9]+$/, "") } $0 == ENVIRON["STACK"] { print value }' "$1"
}

# The real workload: luacheck on Penlight's largest module. Sets the array `luacheck`, to follow
# the name of an interpreter. It exits with 1, since it finds warnings.
use_luacheck() {
    [ -f /usr/share/lua/5.1/luacheck/main.lua ] || skip "lua-check is not installed"
    export LUA_PATH=';;/usr/share/lua/5.1/?.lua;/usr/share/lua/5.1/?/init.lua'
    # shellcheck disable=SC2034 # for the caller
    luacheck=(/usr/share/lua/5.1/luacheck/main.lua --no-config --no-color
        /usr/share/lua/5.1/pl/xml.lua)
}

# semaphores PID: the sum of those of its executable, read from its memory.
semaphores() {
    local base address sum=0
    base=$(grep -m 1 -F "$(readlink "/proc/$1/exe")" "/proc/$1/maps" | cut -d - -f 1)
    readelf -h "/proc/$1/exe" | grep 'Type: *DYN' >/dev/null || base=0
    for address in $(readelf -n "/proc/$1/exe" | sed -n 's/.*Semaphore: //p' | sort -u); do
        sum=$((sum + $(dd if="/proc/$1/mem" bs=2 count=1 iflag=skip_bytes \
            skip=$((0x$base + address)) status=none | od -An -tu2)))
    done
    echo "$sum"
}
