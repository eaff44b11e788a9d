#!/bin/sh
# header.sh BACKEND PROBES.D: writes <vmtap/probes.h> to standard output.
# A back end is BACKEND.sh, or BACKEND.awk, in this folder.
set -eu
here=$(dirname "$0")

generate() {
    if [ -f "$here/$1.sh" ]; then
        sh "$here/$1.sh" "$2"
    else
        "${AWK:-awk}" -f "$here/parse.awk" -f "$here/$1.awk" "$2"
    fi
}

cat <<EOF
/* A macro and an _ENABLED() test for each probe of vmtap-probes(7). */
#ifndef VMTAP_PROBES_H
#define VMTAP_PROBES_H

#include <stdint.h>

#ifdef VMTAP_DISABLE
EOF
generate none "$2"
echo '#else'
generate "$1" "$2"
printf '#endif\n\n#endif\n'
