# shellcheck shell=bash
# Debian's own nginx, serving page.lua from two workers on loopback. Source it after lib.sh.

# Sets `nginx_root`. The packages are unpacked and not installed, which would start a service.
unpack_nginx() {
    local cache=${VMTAP_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/vmtap} work package
    need curl apt-get dpkg
    nginx_root=$cache/nginx-$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    if [ ! -d "$nginx_root" ]; then
        mkdir -p "$cache"
        work=$(mktemp -d "$cache/download.XXXXXX")
        if (cd "$work" && apt-get -qq -o "APT::Sandbox::User=$(id -un)" download nginx \
            libnginx-mod-http-{lua,ndk} lua-resty-{core,lrucache}); then
            for package in "$work"/*.deb; do dpkg -x "$package" "$work/root"; done
            mv -T "$work/root" "$nginx_root" || true # another test was first
        fi
        rm -rf "$work"
    fi
    [ -d "$nginx_root" ] || skip "cannot download Debian's nginx"
    ldd "$nginx_root"/usr/{sbin/nginx,lib/nginx/modules/ngx_http_lua_module.so} >linked
    ! grep -q 'not found' linked || skip "a library of nginx's is not installed"
}

configure_nginx() {
    [ "$(id -u)" != 0 ] || echo 'user root;'
    cat <<-END
		load_module $nginx_root/usr/lib/nginx/modules/ndk_http_module.so;
		load_module $nginx_root/usr/lib/nginx/modules/ngx_http_lua_module.so;
		daemon off;
		worker_processes 2;
		pid nginx.pid;
		events {}
		http {
		  access_log off;
		  keepalive_requests 20;
		  $(printf '%s_temp_path temporary; ' client_body proxy fastcgi uwsgi scgi)
		  lua_package_path "$nginx_root/usr/share/lua/5.1/?.lua;$VMTAP_SOURCE/tests/luajit/?.lua;;";
		  init_worker_by_lua_block { io.open("worker." .. ngx.worker.pid(), "w"):close() }
		  server {
		    listen 127.0.0.1:$1;
		    location / { content_by_lua_block { require "page".serve() } }
		  }
		}
	END
}

nginx_settled() {
    [ "$(compgen -G 'worker.*' | wc -l)" = 2 ] || ! kill -0 "$launcher" 2>/dev/null
}

# start_nginx COMMAND...: runs it under COMMAND, in the background, with its files in this folder.
# Sets `launcher`, the array `workers`, and `url`. A worker starts only once the port is nginx's own.
start_nginx() {
    local port
    unpack_nginx
    for _ in 1 2 3 4 5; do
        port=$((20000 + RANDOM % 10000))
        configure_nginx "$port" >nginx.conf
        "$@" "$nginx_root/usr/sbin/nginx" -p "$PWD/" -c nginx.conf -e stderr 2>nginx.log &
        launcher=$!
        wait_until nginx_settled
        if kill -0 "$launcher" 2>/dev/null; then
            url=http://127.0.0.1:$port
            mapfile -t workers < <(compgen -G 'worker.*' | cut -d . -f 2)
            trap 'kill -KILL $(cat nginx.pid 2>/dev/null) "${workers[@]}" 2>/dev/null || true; end_own_jobs' EXIT
            return
        fi
        grep -q 'Address already in use' nginx.log || break
    done
    fail "nginx did not start: $(cat nginx.log)"
}

# No worker has died, and none has logged an error.
stop_nginx() {
    kill -QUIT "$(cat nginx.pid)"
    wait "$launcher" || fail "nginx ended with status $?: $(cat nginx.log)"
    trap end_own_jobs EXIT
    expect_equal "$(compgen -G 'worker.*' | wc -l)" 2 "workers that ever started"
    expect_no_match nginx.log '\[(error|crit|alert)\]'
}

# load COUNT: so many requests over eight connections. Fails unless every answer is right.
load() {
    expect_equal "$(curl -q --silent --show-error --no-progress-meter --noproxy '*' --max-time 60 \
        --parallel --parallel-max 8 "$url/[1-$1]" | grep -cx 'rows 200, checksum 51860')" "$1" "right answers"
}

# load_while PID: until that job has ended, and well.
load_while() {
    while kill -0 "$1" 2>/dev/null; do
        load 200
        requests=$((${requests:-0} + 200))
    done
    wait "$1"
}
