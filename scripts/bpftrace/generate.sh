#!/bin/sh
# generate.sh FOLDER: writes the plain scripts there, with the `vmtap` that is in PATH.
set -eu
for source in "$(dirname "$0")"/source/*.bt; do
    name=$(basename "$source" .bt)
    vmtap script --print "$name" >"$1/$name.bt"
done
for name in allocs live; do
    vmtap script --print --probes-only $name >"$1/$name-rebuilt.bt"
done
chmod +x "$1"/*.bt
