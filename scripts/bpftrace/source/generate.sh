#!/bin/sh
# generate.sh FOLDER: writes the standalone scripts there.
set -eu
here=$(dirname "$0")
for source in "$here"/*.in; do
    script=$1/$(basename "$source" .in).bt
    "${AWK:-awk}" -f "$here/expand.awk" "$here"/*.parts "$source" >"$script"
    chmod +x "$script"
done
