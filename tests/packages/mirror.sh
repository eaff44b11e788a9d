# shellcheck shell=bash
# A server on loopback that stands in for the engines' upstream sites. Source it after lib.sh.

# Serves ./mirror, logs to ./requests, and points the downloads at it and at an empty cache.
start_mirror() {
    need python3 curl
    mkdir -p mirror
    python3 -u -m http.server --bind 127.0.0.1 --directory mirror 0 >serving 2>requests &
    wait_until grep -qs ' port [0-9]' serving
    VMTAP_MIRROR=http://127.0.0.1:$(sed -n 's/.* port \([0-9]*\) .*/\1/p' serving)
    export VMTAP_MIRROR VMTAP_CACHE=$PWD/cache no_proxy=127.0.0.1
}
