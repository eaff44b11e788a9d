#!/bin/bash
# `make check-tracers`: runs scripts.test with each tracer, and then the other tools.
# Name some of these to run only them: bpftrace trixie current dtrace stap killed others
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
here=$(cd "$(dirname "$0")" && pwd)
export VMTAP_SOURCE VMTAP_BUILD TEST_TIME_LIMIT=1800
need_root
need vmtap-lua debootstrap qemu-system-x86_64 busybox cpio

# with_root NAME COMMAND...
with_root() {
    bash "$here/root.sh" "$1" >/dev/null && PATH=$here/$1:$PATH "${@:2}"
}

run() {
    case $1 in
    bpftrace) TRACER=bpftrace bash "$here/scripts.test" ;;
    trixie | current) TRACER=bpftrace with_root "$1" bash "$here/scripts.test" ;;
    dtrace) TRACER=dtrace with_root current bash "$here/scripts.test" ;;
    stap) TRACER=stap bash "$here/guest.sh" bash "$here/scripts.test" ;;
    killed) bash "$here/../attach/kill.test" ;;
    others) bash "$here/others.test" ;;
    *) echo "there is no part $1" && false ;;
    esac
}

report() {
    run "$1" 2>&1 | sed -u "s/^/$1: /"
    [ "${PIPESTATUS[0]}" = 0 ]
}

report_each() {
    local part status=0
    for part; do
        report "$part" || status=1
    done
    return $status
}

if [ $# -gt 0 ]; then
    report_each "$@"
else
    # The guest is a machine of its own, and killed recorders mostly wait for the kernel.
    report stap &
    guest=$!
    report killed &
    report_each bpftrace trixie current dtrace others
    status=$?
    wait $! && wait $guest && exit $status
fi
