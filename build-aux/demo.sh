#!/bin/bash
# `make demo`: profiles luacheck on a large real file, and fails if a step does. It runs in the
# build folder.
set -eu
export PATH=$PWD/out:$PATH:/usr/sbin:/sbin

if ! command -v vmtap-lua >/dev/null; then
    echo "demo: this build has no Lua; name its source in CONFIGURE_FLAGS=--with-lua-source=DIR" >&2
    exit 1
fi
for modules in {/usr,/usr/local,/opt/homebrew,"$HOME/.luarocks"}/share/lua/5.4 /usr/share/lua/5.1 ''; do
    [ ! -f "$modules/luacheck/main.lua" ] || break
done
if [ -z "$modules" ]; then
    echo "demo: luacheck is missing; try: luarocks --lua-version 5.4 --local install luacheck" >&2
    exit 1
fi
export LUA_PATH=";;$modules/?.lua;$modules/?/init.lua" LUA_CPATH=";;${modules%/share/*}/lib/lua/5.4/?.so"
input=$modules/pl/xml.lua
[ -f "$input" ] || input=$modules/luacheck/parser.lua
# It runs every check, but reports only syntax errors (011), so that its status is 0.
luacheck=("$modules/luacheck/main.lua" "$input" --no-config -qqq --no-color --only 011)
mkdir -p out/demo
cd out/demo

show() {
    printf '\n$ %s\n' "${*//$modules\//}"
}

run() {
    show "$@"
    "$@"
}

run vmtap record -o luacheck.rec --interval 100us --alloc=16k -- vmtap-lua "${luacheck[@]}"
run vmtap report --limit 10 luacheck.rec
run vmtap report --gc --limit 3 luacheck.rec
run vmtap report --alloc --limit 5 luacheck.rec

root=(env)
[ "$(id -u)" = 0 ] || root=(sudo -n "--preserve-env=LUA_PATH,LUA_CPATH")
if ! command -v bpftrace >/dev/null; then
    printf '\nbpftrace is not installed, so its part is left out.\n'
elif ! "${root[@]}" true 2>/dev/null; then
    printf '\nbpftrace needs root, so its part is left out. To see it: sudo -v; make demo\n'
else
    for script in calls gc allocs; do
        show vmtap script "$script" --limit 8 -- vmtap-lua "${luacheck[@]}"
        "${root[@]}" "$(command -v vmtap)" script "$script" --limit 8 -- \
            "$(command -v vmtap-lua)" "${luacheck[@]}"
    done
fi

run vmtap view "$PWD/luacheck.rec"
