#!/bin/bash
# `make demo`: profiles luacheck on a large real file. It runs in the build folder.
set -eu
export PATH=$PWD/out:$PATH:/usr/sbin:/sbin
export LUA_PATH=';;/usr/share/lua/5.1/?.lua;/usr/share/lua/5.1/?/init.lua'
modules=/usr/share/lua/5.1

if ! command -v vmtap-lua >/dev/null; then
    echo "demo: this build has no Lua; name its source in CONFIGURE_FLAGS=--with-lua-source=DIR" >&2
    exit 1
elif [ ! -f $modules/luacheck/main.lua ] || [ ! -f $modules/pl/xml.lua ]; then
    echo "demo: $modules lacks luacheck or Penlight (Debian: lua-check, lua-penlight)" >&2
    exit 1
fi
luacheck=(vmtap-lua "$modules/luacheck/main.lua" --no-config -qqq --no-color "$modules/pl/xml.lua")
mkdir -p out/demo
cd out/demo

show() {
    printf '\n$ %s\n' "${*//$modules\//}"
}

# Status 1 is luacheck's for the warnings that it finds.
run() {
    show "$@"
    "$@" || [ $? = 1 ]
}

report() {
    show vmtap report "$@"
    vmtap report "$@"
}

run vmtap record -o luacheck.rec --interval 100us --alloc=16k -- "${luacheck[@]}"
report --limit 10 luacheck.rec
report --gc --limit 3 luacheck.rec
report --alloc --limit 5 luacheck.rec

root=()
[ "$(id -u)" = 0 ] || root=(sudo -n "--preserve-env=LUA_PATH")
if ! command -v bpftrace >/dev/null; then
    printf '\nbpftrace is not installed, so its part is left out.\n'
elif ! "${root[@]}" env bpftrace -e 'BEGIN { exit(); }' >/dev/null 2>&1; then
    printf '\nbpftrace cannot run without root, so its part is left out. To see it: sudo -v; make demo\n'
else
    for script in calls gc allocs; do
        show vmtap script "$script" --limit 8 -- "${luacheck[@]}"
        "${root[@]}" "$(command -v vmtap)" script "$script" --limit 8 -- \
            "$(command -v vmtap-lua)" "${luacheck[@]:1}" || [ $? = 1 ]
    done
fi

show vmtap view "$PWD/luacheck.rec"
vmtap view "$PWD/luacheck.rec"
