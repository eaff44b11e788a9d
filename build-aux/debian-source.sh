#!/bin/sh
# debian-source.sh PACKAGE SUITE: prints the folder of a Debian source package, with Debian's
# patches applied. It downloads the package once, into the cache, and needs no root.
set -eu
package=$1 suite=$2
cache=${VMTAP_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/vmtap}/sources
result=$cache/$package-$suite

download() {
    # shellcheck disable=SC2016 # apt expands these
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
    mkdir -p "$cache"
    work=$(mktemp -d "$cache/download.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    cd "$work"
    mkdir -p parts lists/partial cache
    echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
        "${mirror:-http://deb.debian.org/debian} $suite main" >sources.list
    set -- -qq -o "Dir::Etc::SourceList=$work/sources.list" -o "Dir::Etc::SourceParts=$work/parts" \
        -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" \
        -o "APT::Sandbox::User=$(id -un)" -o Acquire::Retries=2
    apt-get "$@" update
    apt-get "$@" source --download-only "$package"
    dpkg-source --no-check -x ./*.dsc source
    [ -d "$result" ] || mv source "$result"
}

[ -d "$result" ] || download >&2
echo "$result"
