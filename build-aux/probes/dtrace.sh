#!/bin/sh
# dtrace.sh PROBES.D: the back end over the macros that $DTRACE -h writes. They get private names,
# and dtrace.awk wraps them. DTRACE_INCLUDE is the folder of Oracle's <sys/usdt.h>, if there is one.
set -eu
here=$(dirname "$0")
work=$(mktemp -d "${TMPDIR:-/tmp}/vmtap.XXXXXX")
trap 'rm -rf "$work"' EXIT

# shellcheck disable=SC2086 # it may hold options
${DTRACE:-dtrace} -h -s "$1" -o "$work/vmtap_dtrace.h"

cat <<'END'
/* DTrace's headers use GNU extensions. Oracle's also admit operands that no tracer parses. */
#pragma GCC system_header
#ifndef _DT_ARG_CONSTRAINT
#define _DT_ARG_CONSTRAINT nr
#endif
END
# A full path keeps that folder's <sys/sdt.h> from hiding the one that the engine uses.
sed -e 's/VMTAP_/VMTAP_DTRACE_/g' \
    -e "${DTRACE_INCLUDE:+s|<sys/usdt.h>|\"$DTRACE_INCLUDE/sys/usdt.h\"|}" "$work/vmtap_dtrace.h"
"${AWK:-awk}" -f "$here/parse.awk" -f "$here/dtrace.awk" "$1"
