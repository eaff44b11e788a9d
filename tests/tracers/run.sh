#!/bin/bash
# `make check-tracers`: runs scripts.test with each tracer, and then the other tools.
# Name some of these to run only them: bpftrace current every-script dtrace stap others
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
here=$(cd "$(dirname "$0")" && pwd)
bpftrace_tests=$VMTAP_SOURCE/tests/bpftrace
export VMTAP_SOURCE VMTAP_BUILD TEST_TIME_LIMIT=1800
need_root
need vmtap-lua debootstrap qemu-system-x86_64 busybox cpio

with_current() {
    bash "$here/root.sh" current >/dev/null && PATH=$here/current:$PATH "$@"
}

run() {
    case $1 in
    bpftrace) TRACER=bpftrace bash "$here/scripts.test" ;;
    current) TRACER=bpftrace with_current bash "$here/scripts.test" ;;
    every-script)
        SLOW=1 bash "$bpftrace_tests/alone.test" && with_current bash "$bpftrace_tests/scripts.test"
        ;;
    dtrace) TRACER=dtrace with_current bash "$here/scripts.test" ;;
    stap) TRACER=stap bash "$here/guest.sh" bash "$here/scripts.test" ;;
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
    # The guest is a machine of its own, so it runs beside the rest.
    report stap &
    report_each bpftrace current every-script dtrace others
    status=$?
    wait $! && exit $status
fi
