#!/bin/sh
# link-interpreters.sh BINDIR FOLDER PROGRAM...: for each PROGRAM in BINDIR that is a probed Lua,
# makes the links below FOLDER by which --lua has PATH find it (src/attach/served.h).
# vmtap-lua also gets the name that goes with the other versions.
set -eu
bindir=$1 folder=$2
shift 2
for program; do
    case $program in
    vmtap-lua)
        name=lua5.4
        ln -sf vmtap-lua "$bindir/vmtap-lua5.4"
        ;;
    vmtap-lua*) name=${program#vmtap-} ;;
    *) continue ;;
    esac
    mkdir -p "$folder/bin/$name/plain"
    ln -sfr "$bindir/$program" "$folder/bin/$name/$name"
    ln -sf "../$name" "$folder/bin/$name/plain/lua"
done
