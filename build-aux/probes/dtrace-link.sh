#!/bin/sh
# dtrace-link.sh COMPILER ARGUMENT...: links, with the object that `$DTRACE -G` makes for the probes.
#
# `dtrace -G` rewrites its inputs, takes no archives, and fails on an object with no probe. So it
# gets copies of just the objects that hold probes, and the copies are linked.
set -eu
work=$(mktemp -d "${TMPDIR:-/tmp}/vmtap.XXXXXX")
trap 'rm -rf "$work"' EXIT

has_probes() {
    LC_ALL=C grep -q -e __dtrace_vmtap___ -e __dtraceenabled_vmtap___ -e '\.note\.usdt' "$1"
}

count=0
for argument; do
    shift
    case $argument in
    *.o)
        if has_probes "$argument"; then
            count=$((count + 1))
            cp "$argument" "$work/copy$count.o"
            argument=$work/copy$count.o
        fi
        ;;
    *.a)
        # The copies come before the archive, so the linker leaves their originals in it.
        has_probes "$argument" && members=$("${AR:-ar}" t "$argument") || members=
        for member in $members; do
            "${AR:-ar}" p "$argument" "$member" >"$work/member"
            has_probes "$work/member" || continue
            count=$((count + 1))
            mv "$work/member" "$work/copy$count.o"
            set -- "$@" "$work/copy$count.o"
        done
        ;;
    esac
    set -- "$@" "$argument"
done

if [ "$count" != 0 ]; then
    # shellcheck disable=SC2086 # it may hold options
    ${DTRACE:-dtrace} -G -s "$(dirname "$0")/../../probes.d" -o "$work/probes.o" "$work"/copy*.o
    # shellcheck disable=SC2086 # one word for each library
    set -- "$@" "$work/probes.o" ${DTRACE_LIBS:-}
fi
"$@"
