#!/bin/sh
# prepare.sh SOURCE TARGET [stock]: puts LuaJIT's tree in TARGET, patched unless `stock`.
set -eu
here=$(dirname "$0")
patch=$here/luajit.patch
[ "${3:-}" != stock ] || patch=
sh "$here/../../../build-aux/patch-engine.sh" "$1" dynasm "$2" "$patch"
# A rolling release takes its version from this file.
[ ! -f "$1/.relver" ] || cp "$1/.relver" "$2"
