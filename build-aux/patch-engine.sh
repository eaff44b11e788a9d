#!/bin/sh
# patch-engine.sh SOURCE MARKER TARGET [PATCH]: copies an engine's source to TARGET and patches it.
# SOURCE is a folder or a tarball; what is copied is the folder in it that holds the file MARKER.
set -eu
source=$1 marker=$2 target=$3 patch=${4:-}

unpacked=$(mktemp -d)
trap 'rm -rf "$unpacked"' EXIT
if [ ! -d "$source" ]; then
    tar -xf "$source" -C "$unpacked"
    source=$unpacked
fi
found=$(find "$source/" -name '.?*' -type d ! -path "$source/" -prune -o -name "$marker" -print | head -n 1)
if [ -z "$found" ]; then
    echo "$0: $1 is not this engine's source: it has no $marker" >&2
    exit 1
fi

rm -rf "$target"
mkdir -p "$target"
cp -R "$(dirname "$found")"/* "$target"
chmod -R u+w "$target"
# With fuzz, a call could land in the wrong place and give wrong stacks.
[ -z "$patch" ] || patch -s -f -p1 -F 0 -d "$target" <"$patch" || {
    echo "$0: the patch does not apply to this version of the engine, in $1" >&2
    exit 1
}
