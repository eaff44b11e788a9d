# Decodes the `write` lines of etw-capture.c as a consumer would, with no knowledge of vmtap. The
# layout is that of TraceLoggingDynamic.h in github.com/microsoft/tracelogging. Each event becomes
#   PROVIDER LEVEL KEYWORD EVENT FIELD=VALUE...

function refuse(problem) {
    printf "line %d: %s\n", NR, problem >"/dev/stderr"
    exit 1
}

function byte(    value) {
    if (rest == "")
        refuse("a buffer is too short")
    value = 16 * index(digits, substr(rest, 1, 1)) + index(digits, substr(rest, 2, 1)) - 17
    rest = substr(rest, 3)
    return value
}

function text(    result, code) {
    while ((code = byte()) != 0)
        result = result sprintf("%c", code)
    return result
}

function hex64(    result, i) {
    for (i = 0; i < 8; i++)
        result = sprintf("%02x", byte()) result
    return result
}

function decimal(hex, signed,    negative, value, digit, i) {
    negative = signed && hex ~ /^[89a-f]/
    for (i = 1; i <= 16; i++) {
        digit = index(digits, substr(hex, i, 1)) - 1
        value = 16 * value + (negative ? 15 - digit : digit)
    }
    return sprintf("%.0f", negative ? -value - 1 : value)
}

# Starts to read metadata, which must have this descriptor type and begin with its own size.
function open_metadata(buffer, type,    size) {
    if (index(buffer, type ":") != 1)
        refuse("expected a descriptor of type " type)
    rest = substr(buffer, 3)
    size = byte()
    size += 256 * byte()
    if (2 * size != length(buffer) - 2)
        refuse("metadata has the wrong size")
}

BEGIN { digits = "0123456789abcdef" }

$1 == "wrong-handle" { refuse("a call had the wrong handle") }

$1 == "write" {
    if ($2 != 11)
        refuse("the channel is not TraceLogging's")
    open_metadata($5, 2)
    line = text() " " $3 " " sprintf("0x%x", $4)

    open_metadata($6, 1)
    while (byte() >= 128)
        continue
    line = line " " text()
    for (fields = 0; rest != ""; fields++) {
        names[fields] = text()
        types[fields] = byte()
        if (types[fields] >= 128)
            types[fields] = (types[fields] - 128) "/" byte()
    }

    for (i = 7; i <= NF; i++) {
        if ($i !~ /^0:/)
            refuse("a field's descriptor has a type")
        rest = rest substr($i, 3)
    }
    for (f = 0; f < fields; f++) {
        if (types[f] == "2/35")
            value = "\"" text() "\""
        else if (types[f] == 9 || types[f] == 10)
            value = decimal(hex64(), types[f] == 9)
        else if (types[f] == 21)
            value = "0x" hex64()
        else
            refuse("unknown type " types[f])
        line = line " " names[f] "=" value
    }
    if (rest != "")
        refuse("bytes are left over")
    print line
}
