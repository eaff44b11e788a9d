#!/bin/bash
# run.sh [NAME...]: runs bench/NAME.bench, or all of them, and prints one table.
# Fails if a benchmark breaks or a target is missed.
set -u
here=$(cd "$(dirname "$0")" && pwd)
[ $# -gt 0 ] || set -- "$here"/*.bench
status=0
for name; do
    name=$(basename "$name" .bench)
    printf '\n%s\n' "$name"
    bash "$here/$name.bench"
    case $? in 0 | 77) ;; *) status=1 ;; esac
done
exit "$status"
