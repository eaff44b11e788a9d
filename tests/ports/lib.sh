# shellcheck shell=bash
# What the tests of other platforms share. Their builds stay in out/ports, so a second run is quick.
# shellcheck source=../lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
unset CC CFLAGS LDFLAGS MAKEFLAGS MAKELEVEL
: "${TEST_TIME_LIMIT:=1800}"
ports=$VMTAP_BUILD/out/ports
tour=$VMTAP_SOURCE/examples/programs/tour.tiny
tour_output='55 0 42 6 7 5050 2 1'

# Prints a source folder that can be configured from elsewhere, which one built in place cannot.
clean_source() {
    if [ -f "$VMTAP_SOURCE/config.status" ]; then
        mkdir -p "$ports"
        make -s -C "$VMTAP_BUILD" distdir distdir=out/ports/source >&2
        echo "$ports/source"
    else
        echo "$VMTAP_SOURCE"
    fi
}

# build_port NAME CONFIGURE-ARGUMENT...: builds it, with warnings as errors, and sets `port`.
build_port() {
    local source
    port=$ports/$1
    shift
    source=$(clean_source)
    if [ "$(cat "$port/arguments" 2>/dev/null)" != "$*" ]; then
        rm -rf "$port"
        mkdir -p "$port"
        (cd "$port" && "$source/configure" -q --enable-werror "$@")
        echo "$*" >"$port/arguments"
    fi
    make_port all
}

make_port() {
    make -s -C "$port" -j"$(nproc)" "$@" >make.log 2>&1 || fail "make $*: $(tail -n 40 make.log)"
}

# configure_here ARGUMENT...: for a configuration that must be refused.
configure_here() {
    "$(clean_source)/configure" -q "$@"
}

# expect_tour COMMAND...: COMMAND is the example interpreter.
expect_tour() {
    expect_equal "$("$@" "$tour" | tr -d '\r' | xargs)" "$tour_output" "the output of the tour"
}

# Prints `NAME ARGUMENT...` for each probe of probes.d. A string's name has a * before it.
declared_probes() {
    sed -nE 's/^ *probe //p' "$VMTAP_SOURCE/probes.d" |
        sed -E 's/u?int64_t |char //g; s/[(,]/ /g; s/\);//; s/ +/ /g'
}

# calls_of FUNCTION FOLDED-FILE: the sum over the stacks that end in it.
calls_of() {
    awk -v name="$1" '$0 ~ "(^|;)" name " \\([^;]*$" { sum += $NF } END { print sum + 0 }' "$2"
}

# expect_recordings RUNNER...: the port's command records the port's example, and both this build's
# command and the port's own read the files. RUNNER runs a program of the port.
expect_recordings() {
    local fib=$VMTAP_SOURCE/examples/programs/fib.tiny
    "$@" "$port/out/vmtap" record --trace -o traced.rec -- "$@" "$port/out/tiny" "$fib" 20
    vmtap export --format folded --value calls traced.rec >calls
    expect_equal "$(calls_of fib calls)" 21891 "calls of fib(20)"
    "$@" "$port/out/vmtap" export --format folded --value calls traced.rec >theirs
    cmp theirs calls

    "$@" "$port/out/vmtap" record --interval 100us -o sampled.rec -- "$@" "$port/out/tiny" "$fib" 32
    vmtap export --format folded sampled.rec >sampled
    expect_between "$(calls_of fib sampled)" 1000000 1e12 "sampled nanoseconds in fib"
    vmtap report sampled.rec >report
    expect_match report 'fib \('
    "$@" "$port/out/vmtap" report sampled.rec >theirs
    cmp theirs report
}
