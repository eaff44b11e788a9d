#!/bin/bash
# root.sh NAME: prints the folder of a Debian chroot, which it builds once, as root,
# into the cache. Delete the folder to get newer tracers.
#
#   systemtap   trixie's SystemTap, with the headers and the image of a kernel that it compiles for
#   debian13    Debian 13 with nothing but make, for .ci/debian13
#   trixie      Debian 13's bpftrace, 0.23
#   current     sid's bpftrace and Oracle's DTrace
set -euo pipefail
export PATH=$PATH:/usr/sbin:/sbin DEBIAN_FRONTEND=noninteractive
name=$1
cache=${VMTAP_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/vmtap}/roots
root=$cache/$name
# shellcheck disable=SC2016 # apt expands it
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
: "${mirror:=http://deb.debian.org/debian}"

bootstrap() {
    rm -rf --one-file-system "$root"
    # The mounts of debootstrap end with this namespace, even if it is killed.
    unshare --mount debootstrap --variant=minbase "$1" "$root" "$mirror"
    echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/unsafe-io"
    printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d"
    chmod +x "$root/usr/sbin/policy-rc.d"
    apt-config dump --no-empty Acquire::http::Proxy Acquire::https::Proxy \
        >"$root/etc/apt/apt.conf.d/proxy"
}

add() {
    chroot "$root" apt-get install -qy --no-install-recommends "$@"
}

build_current() {
    bootstrap sid
    add dtrace bpftrace
    # DTrace's own D library does not compile against every kernel, and the scripts use none of it.
    mkdir -p "$root/dtrace-library/5.2"
    cp -r "$root"/usr/lib/x86_64-linux-gnu/dtrace/{bpf_dlib.o,drti} "$root/dtrace-library"
}

build_debian13() {
    bootstrap trixie
    add make
}

build_trixie() {
    bootstrap trixie
    add bpftrace
}

build_systemtap() {
    local kernel
    bootstrap trixie
    echo "deb $mirror bookworm main" >>"$root/etc/apt/sources.list"
    chroot "$root" apt-get -q update
    kernel=$(chroot "$root" apt-cache show linux-image-amd64/bookworm |
        sed -n 's/^Depends: linux-image-\([^ ,]*\).*/\1/p')
    add systemtap make gcc libc6-dev "linux-headers-$kernel"
    chroot "$root" sh -ec "cd /tmp; apt-get -q download linux-image-$kernel
        dpkg-deb -x linux-image-*.deb /kernel; rm linux-image-*.deb"
    echo "$kernel" >"$root/kernel-release"
}

mkdir -p "$cache"
{
    flock 9
    if [ ! -f "$root/complete" ]; then
        echo "vmtap: building $root; the log is $root.log" >&2
        "build_$name" >"$root.log" 2>&1 9>&-
        chroot "$root" apt-get clean
        touch "$root/complete"
    fi
} 9>"$root.lock"
echo "$root"
