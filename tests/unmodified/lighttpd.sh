# shellcheck shell=bash
# Debian's own lighttpd, serving page.lua through mod_magnet on loopback. Source it after lib.sh.

# Sets `probed_lua` to the library's folder, and the array `sanitized`, which goes before a packaged
# program: a library that was built with a sanitizer needs that runtime to be loaded first.
need_probed_lua() {
    local runtime
    probed_lua=$VMTAP_BUILD/out/probed-lua/.libs
    [ -f "$probed_lua/liblua5.4.so.0" ] || skip "the probed liblua5.4.so.0 was not built"
    runtime=$(ldd "$probed_lua/liblua5.4.so.0" | awk '$1 ~ /^lib[at]san/ { print $3 }')
    sanitized=(env)
    [ -z "$runtime" ] || sanitized+=("LD_PRELOAD=$runtime" ASAN_OPTIONS=detect_leaks=0)
}

# Sets `lighttpd_root`. The packages are unpacked and not installed, which would start a service.
unpack_lighttpd() {
    local cache=${VMTAP_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/vmtap} work
    need curl
    lighttpd_root=$cache/lighttpd-$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    [ ! -d "$lighttpd_root" ] || return 0
    need apt-get dpkg
    mkdir -p "$cache"
    work=$(mktemp -d "$cache/download.XXXXXX")
    if (cd "$work" && apt-get -qq -o "APT::Sandbox::User=$(id -un)" download lighttpd lighttpd-modules-lua &&
        dpkg -x lighttpd_*.deb root && dpkg -x lighttpd-modules-lua_*.deb root); then
        mv -T "$work/root" "$lighttpd_root" || true # another test was first
    fi
    rm -rf "$work"
    [ -d "$lighttpd_root" ] || skip "cannot download Debian's lighttpd"
}

lighttpd_settled() {
    grep -qs 'server started' lighttpd.log || ! kill -0 "$launcher" 2>/dev/null
}

# start_lighttpd COMMAND...: runs it under COMMAND, in the background, with its files in this folder.
# Sets `launcher` and `server` to their pids, and `url`.
start_lighttpd() {
    local port
    cp "$(dirname "${BASH_SOURCE[0]}")/page.lua" .
    for _ in 1 2 3 4 5; do
        port=$((20000 + RANDOM % 10000))
        cat >lighttpd.conf <<-END
			server.modules = ("mod_magnet")
			server.document-root = "$PWD"
			server.bind = "127.0.0.1"
			server.port = $port
			server.pid-file = "$PWD/lighttpd.pid"
			magnet.attract-raw-url-to = ("$PWD/page.lua")
		END
        rm -f lighttpd.log
        "$@" "${sanitized[@]}" "$lighttpd_root/usr/sbin/lighttpd" -D -f lighttpd.conf \
            -m "$lighttpd_root/usr/lib/lighttpd" 2>lighttpd.log &
        launcher=$!
        wait_until lighttpd_settled
        if grep -q 'server started' lighttpd.log; then
            server=$(cat lighttpd.pid) url=http://127.0.0.1:$port
            trap 'kill -KILL "${server:-}" 2>/dev/null || true; end_own_jobs' EXIT
            return
        fi
        grep -q 'Address already in use' lighttpd.log || break
    done
    fail "lighttpd did not start: $(cat lighttpd.log)"
}

# Fails unless it ends well.
stop_lighttpd() {
    kill -INT "$server"
    wait "$launcher" || fail "lighttpd ended with status $?: $(cat lighttpd.log)"
    server=
}

# request COUNT [CURL-OPTION...]: prints how many of COUNT requests got the right answer.
request() {
    local count=$1
    shift
    { curl -q --silent --show-error --noproxy '*' --max-time 60 --write-out ' %{http_code}\n' "$@" \
        "$url/page?[1-$count]" || true; } |
        awk '$0 == "page " NR ": 200 rows, total 20100, 20 refused 200" { right++ }
             END { print right + 0 }'
}
