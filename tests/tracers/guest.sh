#!/bin/bash
# guest.sh COMMAND...: runs COMMAND in a QEMU guest where `stap` works, and passes on its status.
#
# The guest has no network. It sees this machine's files read-only, and may write to $TMPDIR.
# Compiling under emulation would take many minutes, so the guest's `stap` (guest/stap) has its
# modules compiled out here, by the real one. SystemTap caches them by content.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
: "${VMTAP_SOURCE:=$(cd "$here/../.." && pwd)}" "${VMTAP_BUILD:=$VMTAP_SOURCE/build}"
root=$(bash "$here/root.sh" systemtap)
kernel=$(cat "$root/kernel-release")
share=$(mktemp -d "${TMPDIR:-/tmp}/vmtap-guest.XXXXXX")
trap 'rm -rf "$share"' EXIT

make_initrd() {
    local module
    mkdir "$share/initrd"
    cp /bin/busybox "$here/guest/init" "$share/initrd"
    chmod +x "$share/initrd/init"
    for module in virtio virtio_ring virtio_pci_{legacy,modern}_dev virtio_pci netfs fscache \
        9pnet 9pnet_virtio 9p; do
        find "$root/kernel" -name "$module.ko" -exec cp {} "$share/initrd" \;
        echo "$module.ko"
    done >"$share/initrd/modules"
    echo "$share" >"$share/initrd/share-path"
    (cd "$share/initrd" && find . | cpio --quiet -o -H newc) >"$share/initrd.cpio"
}

make_job() {
    local name
    for name in VMTAP_SOURCE VMTAP_BUILD VMTAP_CACHE XDG_CACHE_HOME HOME CI TRACER TEST_TIME_LIMIT; do
        [ -z "${!name:-}" ] || printf 'export %s=%q\n' "$name" "${!name}"
    done
    printf 'export {TMPDIR,GUEST_SHARE}=%q STAP_ROOT=%q PATH=%q\n' "$share" "$root" \
        "$here/guest:/usr/bin:/bin:/usr/sbin"
    printf 'cd %q && ' "$PWD"
    printf '%q ' "$@"
    # shellcheck disable=SC2016 # for the guest
    printf '\necho $? >"$TMPDIR/status"\n'
}

# compile FOLDER: FOLDER/arguments becomes FOLDER/module.ko, or FOLDER/errors says why not.
compile() {
    local arguments
    mapfile -d '' arguments <"$1/arguments"
    # shellcheck disable=SC2016 # for the inner shell
    if unshare --mount sh -ec '
        root=$1
        for folder in /proc /dev "$2" "$3"; do
            mkdir -p "$root$folder" && mount --rbind "$folder" "$root$folder"
        done
        mount --bind "$4" "$root/mnt" && shift 4
        exec chroot "$root" env -C /mnt HOME=/root TMPDIR=/tmp "$@"' \
        sh "$root" "$VMTAP_SOURCE" "$VMTAP_BUILD" "$share" \
        stap -p4 -r "$kernel" "${arguments[@]}" >"$1/name" 2>"$1/errors" </dev/null; then
        cp "$root/$(cat "$1/name")" "$1/module.ko"
    fi
    touch "$1/done"
}

make_initrd
make_job "$@" >"$share/job"
# On a loaded machine the kernel's check of its timer fails, and panics.
timeout --foreground 3000 qemu-system-x86_64 -accel tcg -m 2048 -smp 2 -nodefaults -no-reboot \
    -display none -serial stdio -kernel "$root/kernel/boot/vmlinuz-$kernel" \
    -initrd "$share/initrd.cpio" \
    -append 'console=ttyS0 loglevel=2 panic=-1 mitigations=off no_timer_check' \
    -virtfs local,path=/,mount_tag=host,security_model=none,multidevs=remap,readonly=on \
    -virtfs "local,path=$share,mount_tag=share,security_model=none" </dev/null |
    while IFS= read -r line; do
        line=${line%$'\r'}
        case $line in
        *@compile\ *) compile "$share/${line##* }" ;;
        *) printf '%s\n' "$line" ;;
        esac
    done
[ -f "$share/status" ] || { echo "the guest ended before $1 did" >&2 && exit 1; }
exit "$(cat "$share/status")"
