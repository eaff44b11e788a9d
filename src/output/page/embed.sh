#!/bin/sh
# embed.sh TEMPLATE STYLE MODULE...: prints the page as two C arrays, for the text before and after
# its payload. The modules become one script, in the order given, without their imports and exports.
set -eu
export LC_ALL=C
template=$1 style=$2
shift 2

# as_array NAME
as_array() {
    echo "static const unsigned char $1[] = {"
    od -A n -v -t u1 | sed 's/[0-9][0-9]*/&,/g'
    echo '};'
}

page=$(
    sed '/^@STYLE@$/,$d' "$template"
    cat "$style"
    sed -e '1,/^@STYLE@$/d' -e '/^@SCRIPT@$/,$d' "$template"
    sed -e '/^import .*;$/d' -e 's/^export //' "$@"
    sed '1,/^@SCRIPT@$/d' "$template"
)
printf '%s\n' "$page" | sed '/^@PAYLOAD@$/,$d' | as_array before_payload
printf '%s\n' "$page" | sed '1,/^@PAYLOAD@$/d' | as_array after_payload
