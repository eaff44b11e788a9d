#!/bin/bash
# dtrace-in-guest.sh ARGUMENT...: in the guest of tests/tracers/guest.sh, starts dtprobed and then
# runs Oracle's dtrace.
set -eu
current=$VMTAP_SOURCE/tests/tracers/current
for module in fuse cuse; do
    busybox insmod "$STAP_ROOT"/kernel/lib/modules/*/kernel/fs/fuse/$module.ko
done
mount -t tmpfs tmpfs /run
"$current/dtprobed" -F &
until [ -e /dev/dtrace/helper ]; do
    kill -0 $!
    sleep 0.2
done
"$current/dtrace" "$@"
