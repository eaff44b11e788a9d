#!/bin/sh
# Checks the types and the style of the page's JavaScript and of its tests. The tools find their
# packages by walking up from each file, so they work on a copy beside a link to node_modules.
set -eu
tools=$(cd "$(dirname "$0")" && pwd)
top=$tools/../../../..
packages=$(sh "$top/build-aux/npm-install.sh" "$tools")/node_modules
work=$(mktemp -d)
trap 'chmod -R u+w "$work"; rm -rf "$work"' EXIT
mkdir -p "$work/src/output/page" "$work/tests/page"
cp -R "$tools/../web" "$work/src/output/page"
cp "$top"/tests/page/*.mjs "$work/tests/page"
cp "$tools/package.json" "$tools/tsconfig.json" "$tools/eslint.config.js" "$work"
ln -s "$packages" "$work/node_modules"
cd "$work"
node_modules/.bin/tsc
node_modules/.bin/eslint --max-warnings 0 src tests
