#!/bin/bash
# `make lint`: clang-format, shellcheck and clang-tidy on every file of the repository.
# It runs in a build folder, which has the generated headers and the engines' sources.
set -u
top=$(cd "$(dirname "$0")/.." && pwd)
build=$PWD
status=0
cd "$top" || exit

files() {
    git ls-files --cached --others --exclude-standard -- "$@"
}

echo "  clang-format"
files '*.[ch]' '*.cpp' | xargs clang-format --dry-run --Werror || status=1

echo "  shellcheck"
{
    files '*.sh' '*.test' '*.bench' build-aux/package/completion
    files | xargs grep -lE '^#!.*(ba|/)sh$' | grep -vE '\.(md|c|h|mjs|js|[1-7])$'
} | sort -u | xargs -n 20 -P "$(nproc)" shellcheck || status=1

echo "  flake8, mypy"
files '*.py' | xargs flake8 --max-line-length 100 || status=1
(cd src/engines/python && mypy --cache-dir "$build/out/mypy" --no-error-summary ./*.py vmtap) || status=1

echo "  rustfmt, clippy"
# Debian's come first, as its clippy cannot read the libraries of a rustc from rustup.
for file in $(files '*.rs'); do
    PATH=/usr/bin:$PATH rustfmt --edition 2021 --check "$file" || status=1
    PATH=/usr/bin:$PATH clippy-driver --edition 2021 -D warnings --emit metadata \
        -o "$build/out/lint.rmeta" "$file" || status=1
done

# tidy FILE: with the flags that its part of the tree is built with.
# shellcheck disable=SC2317 # xargs calls it
tidy() {
    local flags=(-Iinclude -Isrc -Itests -Ibench -Isrc/engines/lua -I"$build/out"
        -I"$build/out/include" -isystem "$build/out/lua" -isystem "$build/out/quickjs")
    # A quarter of the analyser's usual paths, to keep CI short.
    flags+=(-Xclang -analyzer-config -Xclang max-nodes=50000)
    flags+=(-isystem "$(sed -n 's/^PYTHON_INCLUDE = //p' "$build/GNUmakefile")" -DVMT_PYTHON_DIR='""'
        -DVMT_PYTHON_FROM_BINDIR='""')
    flags+=(-DVMT_{PROBED_LUA,WALKERS}_{DIR,FROM_BINDIR}'=""')
    case $1 in
    */luajit/*)
        flags=(-Isrc/engines/luajit{,/puc} -isystem "$build/out/luajit/src" -fexceptions
            -DVMT_LUAJIT_MODULES='""' "${flags[@]}")
        ;;
    esac
    case $1 in
    *.cpp) flags+=(-std=c++11) ;;
    */etw-*.c) flags+=(-target x86_64-w64-mingw32 -isystem /usr/share/mingw-w64/include) ;;
    *.bpf.c) flags+=(-target bpf -O2 -D__TARGET_ARCH_x86 -I"/usr/include/$(cc -print-multiarch)") ;;
    *) flags+=(-std=gnu11 -include "$build/config.h" -DVMT_SCRIPTS='""') ;;
    esac
    clang-tidy --quiet "$1" -- "${flags[@]}" 2>&1 | grep -vE '^[0-9]+ warnings? generated'
    [ "${PIPESTATUS[0]}" = 0 ]
}
export -f tidy
export build

echo "  clang-tidy"
# shellcheck disable=SC2016 # the inner shell expands it
files '*.c' '*.cpp' | xargs -n 1 -P "$(nproc)" bash -c 'tidy "$0"' || status=1
exit "$status"
