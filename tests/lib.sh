# shellcheck shell=bash
# What every shell test sources. A test defines functions named test_BEHAVIOUR and ends with
# `run_tests "$@"`. Each runs in an empty folder of its own, and fails at its first failed command.
#
# By hand, from the source folder: bash tests/NAME.test [test_BEHAVIOUR...]
set -u
: "${VMTAP_SOURCE:=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)}"
: "${VMTAP_BUILD:=$VMTAP_SOURCE/build}"
: "${CC:=cc}" "${CFLAGS:=-O2 -g}" "${LDFLAGS:=}"
export PATH=$VMTAP_BUILD/out:$PATH:/usr/sbin:/sbin
# A make that a test starts is no part of the one that started the test.
unset MAKEFLAGS MFLAGS MAKELEVEL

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
    echo "skipped: $*" >&2
    exit 77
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

# not_under SANITIZER REASON. Nothing that could be installed mends this, so it skips in CI too.
not_under() {
    [[ $CFLAGS == *-fsanitize=$1* ]] || return 0
    echo "skipped under this sanitizer: $2" >&2
    exit 77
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

# expect_status STATUS COMMAND...: leaves the command's output in ./stdout and ./stderr.
expect_status() {
    local expected=$1 status=0
    shift
    "$@" >stdout 2>stderr || status=$?
    [ "$status" = "$expected" ] || fail "$* gave status $status, not $expected: $(cat stderr)"
}

# wait_until COMMAND...: for up to a minute.
wait_until() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        [ "$SECONDS" -lt "$deadline" ] || fail "timed out waiting for: $*"
        sleep 0.05
    done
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

end_own_jobs() {
    local job
    for job in $(jobs -p); do
        kill -KILL "$job" 2>/dev/null || true
    done
}

run_tests() {
    local name folder status passed=0 failed=0
    [ $# -gt 0 ] || mapfile -t all_tests < <(declare -F | awk '$3 ~ /^test_/ { print $3 }')
    for name in "${@:-${all_tests[@]}}"; do
        folder=$(mktemp -d "${TMPDIR:-/tmp}/vmtap-test.XXXXXX")
        (
            set -eE -o pipefail
            trap 'echo "failed at ${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND" >&2' ERR
            trap end_own_jobs EXIT
            cd "$folder"
            "$name"
        )
        status=$?
        case $status in
        0) echo "ok $name" && passed=$((passed + 1)) ;;
        77) echo "skip $name" ;;
        *) echo "not ok $name" && failed=$((failed + 1)) ;;
        esac
        rm -rf "$folder"
    done
    [ "$failed" = 0 ] || exit 1
    [ "$passed" != 0 ] || exit 77
}
