# shellcheck shell=bash
# A Lua that stays between rounds. Two runs in one process share a memory layout, so they differ
# far less than two processes do.
need vmtap-lua
use_luacheck

# serve NAME [WRAPPER...]: starts a Lua for `timed NAME`, and sets NAME_pid.
serve() {
    local line
    mkfifo "$1.in" "$1.out"
    "${@:2}" vmtap-lua "$VMTAP_SOURCE/bench/server.lua" "${luacheck[@]:?}" <"$1.in" >"$1.out" &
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

quit() {
    local in=$1_in pid=$1_pid
    echo 'os.exit(0)' >&"${!in}"
    wait "${!pid}"
}

# These run $job in the server named lua, and print the seconds.
plain() {
    timed lua "${job:?}"
}

# recorded OPTIONS: the time includes starting and finishing the file, lua.rec.
recorded() {
    rm -f lua.rec
    timed lua "recorded({path = 'lua.rec', $1}, function() $job end)"
}

# recorded_value JQ-EXPRESSION: of the file's description.
recorded_value() {
    vmtap report --json lua.rec | jq ".files[0] | .$1"
}

# slower MEASURE ROUNDS OPTIONS [at-most PERCENT]
slower() {
    local options=$3
    with_options() { recorded "$options"; }
    row "$1" "$(calc "100 * ($(ratio "$2" plain with_options) - 1)")" % "${@:4}"
}
