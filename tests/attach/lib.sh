# shellcheck shell=bash
# Starting a target and a recorder on it, for the tests and the benchmark.

# The tests may run in a container, under its filter. Those of the kernel's recorder put --kernel here.
recorder_options=(--allow-thread)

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

# shellcheck disable=SC2154 # start_target sets it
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

# word PID: that of its executable, which is 0 while nobody listens.
word() {
    local pid=$1 base address
    base=$(grep -m 1 -F "$(readlink "/proc/$pid/exe")" "/proc/$pid/maps" | cut -d - -f 1)
    readelf -h "/proc/$pid/exe" | grep 'Type: *DYN' >/dev/null || base=0
    address=$(nm "/proc/$pid/exe" | awk '$3 == "vmtap_word_" { print $1 }')
    dd if="/proc/$pid/mem" bs=8 count=1 iflag=skip_bytes skip=$((0x$base + 0x$address)) status=none |
        od -An -tu8 | tr -d ' '
}

# threads PID
threads() {
    awk '$1 == "Threads:" { print $2 }' "/proc/$1/status"
}

# Has the Lua target call the library, and tells whether that has left it detached.
is_detached() {
    ask 'collectgarbage()'
    [ "$(word "$target")" = 0 ]
}

# has_stack RECORDING REGEX: also while it is being written.
has_stack() {
    folded "$1" >stacks 2>/dev/null || true
    grep -qE -- "$2" stacks
}

# What runs a command with no capability.
unprivileged=(env)
# shellcheck disable=SC2034 # for the tests
[ "$(id -u)" != 0 ] || unprivileged=(setpriv --inh-caps=-all --bounding-set=-all)

# The stack of target.lua under each line that it runs.
# shellcheck disable=SC2034 # for the tests
beneath_job='^[^;[]+;[^;]+;(descend;){30}serve;[^;]+;job'

# Gives the Lua target `trick "NAME"`, for the functions of tricks.c.
teach_tricks() {
    # shellcheck disable=SC2086 # lists of flags
    $CC $CFLAGS -D_GNU_SOURCE -shared -fPIC "$VMTAP_SOURCE/tests/attach/tricks.c" -o tricks.so
    ask 'local known = {} for name in ("jail filter mild_filter split become_cat drop_root"):gmatch("%S+") do known[name] = assert(package.loadlib("./tricks.so", name)) end function trick(name) known[name]() end'
}
