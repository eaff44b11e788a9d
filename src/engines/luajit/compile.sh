#!/bin/sh
# compile.sh TREE GOAL...: runs LuaJIT's own makefile as Debian does, for position-independent code.
# With -fexceptions, the glue's pauses end when an error passes through them.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
tree=$1
shift
multiarch=$(gcc -print-multiarch 2>/dev/null) || true
flags=${CFLAGS:-}
unset CFLAGS LDFLAGS MAKEFLAGS MFLAGS
exec "${MAKE:-make}" -s -C "$tree/src" E=@: BUILDMODE=dynamic PREFIX=/usr CC="${CC:-cc}" \
    MULTILIB="lib${multiarch:+/$multiarch}" XCFLAGS="-I'$here'" TARGET_CFLAGS="$flags -fexceptions" "$@"
