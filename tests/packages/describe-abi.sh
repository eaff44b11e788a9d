#!/bin/bash
# describe-abi.sh FOLDER: writes what this build promises to programs that are already compiled.
#   symbols.txt  what libvmtap exports, with versions and types
#   layouts.txt  the structures, enumerations and constants of the headers, on a 64-bit system
#   probes.txt   the probes and their arguments
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
set -e -o pipefail
export LC_ALL=C
folder=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

nm -D --defined-only "$VMTAP_BUILD/out/.libs/libvmtap.so" |
    awk '$2 != "A" && $3 !~ /^(_|\.)/ { print $3 }' | sort >"$work/exported"

# The debugging information of this file has every public type, and each exported symbol's.
{
    echo '#include <vmtap.h>'
    for header in "$VMTAP_SOURCE"/include/vmtap/*.h; do
        [[ $header == */@(etw|sdt).h ]] || echo "#include <vmtap/${header##*/}>"
    done
    sed 's/@.*//; s/.*/__typeof__(&) *abi_&;/' "$work/exported"
} >"$work/types.c"
$CC -g -fno-eliminate-unused-debug-types "${vmtap_includes[@]}" -c -o "$work/types.o" "$work/types.c"
readelf --debug-dump=info --wide "$work/types.o" |
    awk -f "$VMTAP_SOURCE/tests/packages/types.awk" >"$work/types"

awk 'NR == FNR { if (sub(/^abi_/, "")) { name = $1; sub(/^[^ ]* /, ""); type[name] = $0 }; next }
    { name = $1; sub(/@.*/, "", name); print $1, type[name] }' \
    "$work/types" "$work/exported" >"$folder/symbols.txt"
{
    grep -v '^abi_' "$work/types" | sort -s -t : -k 1,1
    $CC -E -dM "${vmtap_includes[@]}" "$work/types.c" |
        sed -n 's/^#define \(VMTAP_[A-Z0-9_]*\) \([0-9][0-9a-fxU]*\)$/constant \1 = \2/p' |
        grep -vE 'VMTAP_(VERSION|LINKED|PROBES|BACKEND)' | sort
} >"$folder/layouts.txt"
awk -f "$VMTAP_SOURCE/build-aux/probes/parse.awk" -f - "$VMTAP_SOURCE/probes.d" \
    >"$folder/probes.txt" <<'AWK'
END { for (p = 1; p <= probes; p++) print name[p] "(" arguments(p, "string NAME", "TYPE NAME") ")" }
AWK
