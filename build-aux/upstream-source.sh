#!/bin/sh
# upstream-source.sh URL SHA-256: prints the path of a release's tarball, which it downloads once
# into the cache. VMTAP_MIRROR names the URL of another folder that holds the same file.
# The status is 3 if what arrives has another checksum, and 1 if nothing arrives.
set -eu
url=$1 expected=$2
name=${url##*/}
url=${VMTAP_MIRROR:-${url%/*}}/$name
cache=${VMTAP_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/vmtap}/sources

checksum() {
    { sha256sum <"$1" || shasum -a 256 <"$1"; } 2>/dev/null | cut -d ' ' -f 1
}

if [ ! -f "$cache/$name" ] || [ "$(checksum "$cache/$name")" != "$expected" ]; then
    mkdir -p "$cache"
    partial=$(mktemp "$cache/download.XXXXXX")
    trap 'rm -f "$partial"' EXIT
    curl -fsSL --connect-timeout 20 --speed-time 60 -o "$partial" "$url" || exit 1
    found=$(checksum "$partial")
    if [ "$found" != "$expected" ]; then
        echo "$url has the SHA-256 ${found:-(unknown: sha256sum is missing)}, not $expected" >&2
        exit 3
    fi
    chmod a+r "$partial"
    mv "$partial" "$cache/$name"
fi
echo "$cache/$name"
