#!/bin/sh
# generate.sh SRCDIR VERSION vmtap.h: writes the amalgamation's header to standard output.
# generate.sh SRCDIR VERSION vmtap.c SOURCE...: the same for the library, made of these sources.
set -eu
srcdir=$1 version=$2 file=$3
shift 3
here=$srcdir/build-aux/amalgamation
awk=${AWK:-awk}

sed "s/@VERSION@/$version/" "$here/$file.in"
case $file in
vmtap.h)
    probes=$(sh "$srcdir/build-aux/probes/header.sh" sdt "$srcdir/probes.d")
    printf '%s\n' "$probes" | sed 's/^#ifdef VMTAP_DISABLE$/#if !VMTAP_HAS_PROBES/' |
        "$awk" -v folder="$srcdir/include" -f "$here/header.awk"
    ;;
vmtap.c) "$awk" -v srcdir="$srcdir" -f "$here/library.awk" "$@" ;;
esac
printf '\n#endif\n'
