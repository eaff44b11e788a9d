# shellcheck shell=bash
# What vmtap costs in a version of Lua while nobody listens, in instructions. It is built as it is
# installed, and its stock twin with the same flags.
# shellcheck source=lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
# shellcheck source=../tests/lua/lib.sh
. "$VMTAP_SOURCE/tests/lua/lib.sh"
need valgrind gcc
use_luacheck

# build stock|probes|default
build() {
    local flags="-O2 '-Dluai_makeseed(...)=42'" options=()
    sh "$glue/prepare.sh" "$(source_of "$version")" "$1" "$1"
    # 5.3 also mixes addresses into its seed, and other hashes mean other counts.
    sed -i 's/= makeseed(L);/= 42;/' "$1/lstate.c"
    case $1 in
    stock) options+=(stock=yes) ;;
    probes) flags+=' -DVMTAP_PROBES_ONLY' ;;
    default) options+=("libvmtap=$VMTAP_BUILD/out/.libs/libvmtap-inside.a") ;;
    esac
    make -s -j"$(nproc)" -C "$1" -f "$glue/version.mk" lua version="$version" CC=gcc \
        CFLAGS="$flags" LDFLAGS= LIBS=-ldl includes="${vmtap_includes[*]:?}" "${options[@]}" >/dev/null
}

# count BUILD: prints the instructions of fib and of luacheck.
count() (
    cd "$1" || exit
    instructions ./lua "$VMTAP_SOURCE/bench/fib.lua" 26
    instructions ./lua "$VMTAP_SOURCE/bench/luacheck.lua" "${luacheck[-1]:?}"
)

# compare VERSION
compare() {
    local version=$1 kind workload stock probed
    local -A limits=([probes fib]=1.5 [probes luacheck]=1.0 [default fib]=4.5 [default luacheck]=2.0)
    need "vmtap-lua$version"
    for kind in stock probes default; do
        build $kind
        count $kind >$kind.counts &
    done
    wait
    for kind in probes default; do
        while read -r workload stock probed; do
            row "Lua $version, $kind build, $workload: over stock" \
                "$(calc "100 * ($probed / $stock - 1)")" % at-most "${limits[$kind $workload]}"
        done < <(printf '%s\n' fib luacheck | paste - stock.counts $kind.counts)
    done
}
