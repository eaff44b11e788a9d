# shellcheck shell=bash
# Two Lua servers to attach to, which run the line in `job` on request.
# shellcheck source=lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
# shellcheck source=../tests/attach/lib.sh
. "$VMTAP_SOURCE/tests/attach/lib.sh"
use_luacheck

# serve NAME [WRAPPER...]: starts a Lua for `timed NAME`, and sets NAME_pid.
serve() {
    local line
    mkfifo "$1.in" "$1.out"
    "${@:2}" vmtap-lua "$VMTAP_SOURCE/bench/server.lua" "${luacheck[@]}" <"$1.in" >"$1.out" &
    printf -v "$1_pid" %s $!
    exec {line}>"$1.in"
    printf -v "$1_in" %s "$line"
    exec {line}<"$1.out"
    printf -v "$1_out" %s "$line"
    timed "$1" 0 >/dev/null
}

# timed NAME LINE: prints the seconds that the server took to run the line.
timed() {
    local in=$1_in out=$1_out start=$EPOCHREALTIME
    echo "$2" >&"${!in}"
    read -r _ <&"${!out}" || fail "the server ended at: $2"
    calc "$EPOCHREALTIME - $start"
}

# tell NAME LINE: does not wait for the answer.
tell() {
    local in=$1_in
    echo "$2" >&"${!in}"
}

quit() {
    local pid=$1_pid
    tell "$1" 'os.exit(0)'
    wait "${!pid}"
}

first_pid='' second_pid='' job=''
serve first
serve second
first() { timed first "$job"; }
second() { timed second "$job"; }

# slowdown ROUNDS: sets `percent`. Two processes never run quite alike, so each is recorded in turn.
slowdown() {
    local forward backward
    target=$first_pid
    attach slowed.rec
    forward=$(ratio "$1" second first)
    detach
    target=$second_pid
    attach slowed.rec
    backward=$(ratio "$1" first second)
    detach
    # shellcheck disable=SC2034 # for the caller
    percent=$(calc "100 * (sqrt($forward * $backward) - 1)")
}
