#!/bin/sh
# install-packages.sh SET...: installs the missing Debian packages of each set.
# The packages of a set are listed in packages/SET.txt.
set -eu
here=$(dirname "$0")

wanted=$(for set in "$@"; do
    sed 's/#.*//' "$here/packages/$set.txt"
done | tr -s ' ' '\n' | sed '/^$/d' | sort -u)

if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    echo "vmtap: this is not Debian, so nothing is installed. You need your system's versions of:"
    echo "$wanted" | xargs | fold -s -w 96 | sed 's/^/  /'
    exit 0
fi

# shellcheck disable=SC2016 # dpkg-query expands these
installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p')
missing=$(echo "$wanted" | grep -vxF "$installed" | xargs)
# Node.js often comes from another vendor, whose package Debian's would replace.
for tool in node:nodejs npm:npm; do
    ! command -v "${tool%:*}" >/dev/null || missing=$(echo " $missing " | sed "s/ ${tool#*:} / /" | xargs)
done
[ -n "$missing" ] || exit 0

echo "vmtap: installing the Debian packages $missing"
if [ "$(id -u)" = 0 ]; then
    set -- env
elif command -v sudo >/dev/null; then
    set -- sudo env
else
    echo "vmtap: that needs root, and there is no sudo. As root, run: apt-get install $missing" >&2
    exit 1
fi
# One unreachable repository need not hold the packages that are wanted here.
"$@" apt-get -qq update || true
# shellcheck disable=SC2086 # one word for each package
"$@" DEBIAN_FRONTEND=noninteractive apt-get -qq -y -o DPkg::Lock::Timeout=300 \
    --no-install-recommends install $missing >/dev/null
