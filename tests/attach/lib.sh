# shellcheck shell=bash
# Starting a target and a recorder on it, for the tests and the benchmark.

# A file of tests for the kernel's recorder sets this to (--kernel).
recorder_options=()

need_attach() {
    need_feature VMT_LIBBPF libbpf
    [ "$PROBES_BACKEND" != none ] || skip "this build has no probes"
    need_root
}

need_drive() {
    need_feature VMT_LINUX "what only Linux has"
    local scope=/proc/sys/kernel/yama/ptrace_scope
    [ "$(id -u)" = 0 ] || [ ! -e $scope ] || [ "$(cat $scope)" = 0 ] || skip "Yama forbids debugging"
}

# start_target COMMAND...: sets `target` once it prints `ready`. Its input is descriptor 9.
start_target() {
    rm -f input
    mkfifo input
    : >output
    "$@" <input >output &
    target=$!
    exec 9>input
    wait_until grep -q ready output
}

end_target() {
    exec 9>&-
    wait "$target"
}

# attach FILE [OPTION...]: sets `recorder` once it is attached, which is when FILE appears.
attach() {
    local file=$1
    shift
    rm -f "$file"
    vmtap record -p "$target" -o "$file" "${recorder_options[@]}" "$@" 2>"$file.log" 9>&- &
    recorder=$!
    until [ -e "$file" ]; do
        kill -0 "$recorder" 2>/dev/null || [ -e "$file" ] || fail "cannot attach: $(cat "$file.log")"
        sleep 0.02
    done
}

start_lua() {
    need vmtap-lua
    start_target vmtap-lua "$VMTAP_SOURCE/tests/attach/target.lua"
}

has_answered() {
    [ "$(grep -c '^done' output)" -gt "$1" ]
}

# ask LINE: has the target run it, and waits until it has.
ask() {
    local answers
    answers=$(grep -c '^done' output || true)
    echo "$1" >&9
    wait_until has_answered "$answers"
}

# Stops the recorder as Ctrl-C does.
detach() {
    kill -INT "$recorder"
    wait "$recorder"
}
