#!/bin/sh
# deb.sh TARBALL FOLDER: builds the Debian packages from a release tarball, into FOLDER.
# LUA_SOURCE and QUICKJS_SOURCE name the engines. If either is empty, vmtap-engines is left out.
set -eu
tarball=$1 folder=$2
name=$(basename "$tarball" .tar.gz)
rm -rf "$folder"
mkdir -p "$folder"
tar -C "$folder" -xzf "$tarball"
cd "$folder/$name"

packaged=$(dpkg-parsechangelog -S Version)
if [ "vmtap-$packaged" != "$name" ]; then
    echo "vmtap: debian/changelog is at $packaged; add an entry for ${name#vmtap-}" >&2
    exit 1
fi
profiles=
if [ -z "${LUA_SOURCE:-}" ] || [ -z "${QUICKJS_SOURCE:-}" ]; then
    echo "vmtap: this build lacks an engine's source, so there will be no vmtap-engines" >&2
    profiles=pkg.vmtap.noengines
fi

# The make that runs this script must not pass its jobs and variables on to this one.
unset MAKEFLAGS MFLAGS MAKELEVEL
if ! DEB_BUILD_PROFILES=$profiles DEB_BUILD_OPTIONS="terse ${DEB_BUILD_OPTIONS:-}" \
    dpkg-buildpackage --build=binary --no-sign --no-pre-clean >../build.log 2>&1; then
    tail -n 30 ../build.log >&2
    echo "vmtap: the packages failed to build; see ${PWD%/*}/build.log" >&2
    exit 1
fi
cd ..
rm -rf "$name"
ls "$PWD"/*.deb
