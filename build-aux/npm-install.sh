#!/bin/sh
# npm-install.sh FOLDER: installs what FOLDER/package-lock.json pins, once, into the cache, and
# prints the folder that holds node_modules. The source tree stays clean.
# npm-install.sh --lock FOLDER: rewrites that lock file from FOLDER/package.json.
set -eu
cache=${VMTAP_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/vmtap}/npm
lock=false
[ "$1" != --lock ] || { lock=true && shift; }
source=$(cd "$1" && pwd)

# in_scratch NPM-ARGUMENT...: runs npm in a new folder, $work.
in_scratch() {
    mkdir -p "$cache"
    work=$(mktemp -d "$cache/install.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    cat "$source/package.json" >"$work/package.json"
    [ ! -f "$source/package-lock.json" ] || cat "$source/package-lock.json" >"$work/package-lock.json"
    (cd "$work" && npm "$@" --ignore-scripts --no-audit --no-fund --loglevel=error) >&2
}

if $lock; then
    in_scratch install --package-lock-only --omit-lockfile-registry-resolved
    cp "$work/package-lock.json" "$source/package-lock.json"
    exit
fi

result=$cache/${source##*/}-$(cksum <"$source/package-lock.json" | cut -d ' ' -f 1)
if [ ! -d "$result" ]; then
    in_scratch ci
    chmod 755 "$work"
    [ -d "$result" ] || mv "$work" "$result"
fi
echo "$result"
