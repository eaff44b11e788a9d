#!/bin/sh
# debian-source.sh PACKAGE SUITE [orig]: prints the folder of a Debian source package, with Debian's
# patches applied, or the path of its `orig` tarball. It needs no root.
#
# The cache keeps the download. The SUITE `this` is the running release with its updates, and is
# downloaded again once a package that was built from a newer source is installed.
set -eu
package=$1 suite=$2 form=${3:-}
cache=${VMTAP_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/vmtap}/sources
installed=
if [ "$suite" = this ]; then
    suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    # shellcheck disable=SC2016 # dpkg-query expands these
    installed=$(dpkg-query -W -f '${db:Status-Status} ${source:Package} ${source:Version}\n' |
        awk -v package="$package" '$1 == "installed" && $2 == package { print $3 }' | sort -V | tail -n 1)
fi
result=$cache/$package-$suite${form:+.$form}

is_cached() {
    [ -e "$result" ] || return 1
    [ -z "$installed" ] || dpkg --compare-versions \
        "$(dpkg-parsechangelog -l "$result/debian/changelog" -S Version)" ge "$installed"
}

# shellcheck disable=SC2016 # apt expands these
repositories() {
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
    echo "${mirror:-http://deb.debian.org/debian} $suite"
    [ "$2" != this ] || apt-get indextargets --format '$(REPO_URI) $(RELEASE)' 'Origin: Debian' |
        grep -E -- '[ -](updates|security|sid|unstable)$' | sort -u
}

download() {
    mkdir -p "$cache"
    work=$(mktemp -d "$cache/download.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    cd "$work"
    mkdir -p parts lists/partial cache
    repositories "$@" | sort -u |
        sed 's|.*|deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] & main|' >sources.list
    set -- -qq -o "Dir::Etc::SourceList=$work/sources.list" -o "Dir::Etc::SourceParts=$work/parts" \
        -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" \
        -o "APT::Sandbox::User=$(id -un)" -o Acquire::Retries=2
    # A repository that is down or out of date is left out, and the others may do.
    apt-get "$@" update || true
    if [ "$form" = orig ]; then
        apt-get "$@" source --download-only --tar-only "$package"
        mv ./*.orig.tar.?z source
    else
        apt-get "$@" source --download-only "$package"
        dpkg-source --no-check -x ./*.dsc source
    fi
    is_cached || { rm -rf "$result" && mv source "$result"; }
}

# An old copy is better than none: configure compares it with the system's library.
if ! is_cached; then
    set +e
    (
        set -e
        download "$@"
    ) >&2
    [ -e "$result" ] || exit 1
fi
echo "$result"
