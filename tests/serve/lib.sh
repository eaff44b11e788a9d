# shellcheck shell=bash
# Asking a server that the test has started, on loopback and a port of the kernel's choice.

need_serve() {
    need_feature VMT_SERVE libmicrohttpd
    need curl jq
    unset http_proxy HTTP_PROXY all_proxy ALL_PROXY
    password='open sesame' in_url=open%20sesame
    printf '%s\r\n' "$password" >password
}

has_begun() {
    grep -q '^vmtap: serving' server.log || { kill -0 "$server" || fail "$(cat server.log)"; false; }
}

# await_server: of the last job, whose messages go to ./server.log. Sets `server` and `address`.
await_server() {
    server=$!
    wait_until has_begun
    address=$(sed -n 's|^vmtap: serving http://\(.*\)/debug/pprof/$|\1|p' server.log)
    [[ $address == 127.0.0.1:* ]] || fail "it listens on $address"
}

# get PATH [CURL-OPTION...]: prints the status, and leaves the answer in ./body.
get() {
    curl -s -u "vmtap:$password" -o body -w '%{http_code}' "${@:2}" "http://$address$1"
}

# index_says LINE
index_says() {
    curl -s -u "vmtap:$password" "http://$address/debug/pprof/" | grep -x "$1" >/dev/null
}

# pprof_self PATH TYPE: prints `VALUE NAME` for each function with a value of its own, as Go's pprof
# sees them at that URL.
pprof_self() {
    local unit=ns
    [[ $2 != *_space ]] || unit=B
    [[ $2 != *_objects ]] || unit=count
    need go
    HOME=$PWD GOTOOLCHAIN=local PPROF_TMPDIR=$PWD/fetched go tool pprof -top -nodefraction=0 \
        -unit="$unit" -sample_index="$2" "http://vmtap:$in_url@$address$1" 2>"pprof-$2.log" |
        sed -nE 's/^ *([1-9][0-9]*)[a-zA-Z]* +([^ ]+ +){4}/\1 /p' | sort -k 2
}

# report_self RECORDING KEY: the same from `vmtap report`.
report_self() {
    vmtap report --json --limit 0 "$1" |
        jq -r --arg key "$2" '.functions[] | select(.self[$key] > 0) | "\(.self[$key]) \(.name)"' |
        sort -k 2
}

# replay [RECORDING]: the server ends when descriptor 9 is closed.
replay() {
    [ $# -gt 0 ] || compose a.rec 'process tick alloc=1' 'context 1 lua' 'stack main' 'sample 5ms'
    rm -f input
    mkfifo input
    : >server.log
    "$VMTAP_BUILD/out/tests/serve-replay" "${1:-a.rec}" password <input 2>server.log &
    exec 9>input
    await_server
}

workload=$VMTAP_SOURCE/tests/serve/workload.lua

# start_workload [WRAPPER...]: sets `target`. Its input is descriptor 9.
# shellcheck disable=SC2120 # other files name a wrapper
start_workload() {
    need vmtap-lua
    need_feature VMT_LIBELF libelf
    mkfifo input
    : >output
    "$@" vmtap-lua "$workload" <input >>output &
    # shellcheck disable=SC2034 # for the tests
    target=$!
    exec 9>input
    wait_until grep -q ready output
}

# Has it allocate once.
tell() {
    : >output
    echo go >&9
    wait_until grep -q "done" output
}

# serve OPTION...
serve() {
    : >server.log
    vmtap serve --listen 127.0.0.1:0 "$@" 2>server.log 9>&- &
    await_server
}
