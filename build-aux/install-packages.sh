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

# What is a package in one release may be a part of another in the next, which provides its name.
# shellcheck disable=SC2016 # dpkg-query expands these
installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}, ${Provides}\n' |
    sed -n 's/ ([^)]*)//g; s/^installed //p' | tr -s ', ' '\n')
# Node.js often comes from another vendor, whose package Debian's would replace.
for tool in node:nodejs npm:npm; do
    ! command -v "${tool%:*}" >/dev/null || installed=$(printf '%s\n' "$installed" "${tool#*:}")
done
missing=$(echo "$wanted" | grep -vxF "$installed" | xargs)

# Ubuntu and other releases lack a few of these names. That must not hold up the rest.
drop_unknown() {
    # shellcheck disable=SC2086 # one word for each package
    known=$(LC_ALL=C apt-cache policy $missing 2>/dev/null |
        awk '/^[^ ]/ { sub(/:$/, ""); name = $0 } $1 == "Candidate:" && $2 != "(none)" { print name }')
    # shellcheck disable=SC2086
    unknown=$(printf '%s\n' $missing | grep -vxF "$known" | xargs)
    # shellcheck disable=SC2086
    missing=$(printf '%s\n' $missing | grep -xF "$known" | xargs)
    [ -z "$unknown" ] || echo "vmtap: this system offers no $unknown; going on without"
}
# With no lists, apt knows no name yet.
[ -z "$missing" ] || [ -z "$(apt-get indextargets 'Identifier: Packages' 'Component: main')" ] || drop_unknown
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
drop_unknown
# shellcheck disable=SC2086 # one word for each package
"$@" DEBIAN_FRONTEND=noninteractive apt-get -qq -y -o DPkg::Lock::Timeout=300 \
    --no-install-recommends --no-remove install $missing >/dev/null
