# Prints the library's sources, which are the arguments, as one file: the private headers, each after
# those that it includes, and then the C files.
#
# A C file keeps its names to itself. Its macros end with it, and a name of its file scope that an
# earlier file has taken gets a number. Those names are found by the layout that clang-format gives.

function load(file,    path, line, status) {
    if (file in lines)
        return
    lines[file] = 0
    path = srcdir "/" file
    while ((status = (getline line <path)) > 0)
        text[file, ++lines[file]] = line
    if (status < 0) {
        print "amalgamation: cannot read " path >"/dev/stderr"
        exit 1
    }
    close(path)
}

# The private header that a line includes, or "".
function included(line) {
    if (line !~ /^#include "/)
        return ""
    gsub(/^#include "|".*/, "", line)
    return "src/" line
}

function emit_includes(file,    n) {
    load(file)
    for (n = 1; n <= lines[file]; n++)
        if (included(text[file, n]) != "")
            emit_header(included(text[file, n]))
}

# A tag and an ordinary name are renamed alike, so they count as one.
function declare(file, name) {
    if (!(name in owner))
        owner[name] = file
    else if (owner[name] != file && file ~ /\.c$/ && !((file, name) in renamed))
        renamed[file, name] = name "_" (++copies[name] + 1)
}

# Declares the last name before the first of ( [ = ; and so on.
function declare_declarator(file, line) {
    gsub(/(__attribute__|_Atomic|_Alignas|alignas) ?\(+[^)]*\)+/, "", line)
    sub(/\(\*(const )?/, "", line)
    sub(/ *[][()=;,].*/, "", line)
    if (match(line, /[A-Za-z_][A-Za-z0-9_]*$/))
        declare(file, substr(line, RSTART))
}

function declare_constants(file, line,    count, parts, p) {
    sub(/^[^{]*\{/, "", line)
    sub(/(\/\*|\}).*/, "", line)
    count = split(line, parts, ",")
    for (p = 1; p <= count; p++)
        if (parts[p] ~ /^ *[A-Z][A-Z0-9_]* *(=|$)/)
            declare_declarator(file, parts[p] ";")
}

function find_names(file,    n, line, in_enum, words) {
    for (n = 1; n <= lines[file]; n++) {
        line = text[file, n]
        sub(/^__attribute__\(\([^ ]*\)\) /, "", line)
        sub(/^VMTAP_(INLINE|STATIC)_ /, "static ", line)
        if (line ~ /^(static |typedef |    )?(const |_Atomic )?enum( [a-z0-9_]+)? \{/)
            in_enum = 1
        if (in_enum)
            declare_constants(file, line)
        if (line ~ /\}/)
            in_enum = 0
        if (match(line, /^(static |typedef )?(const )?(struct|union|enum) [a-z0-9_]+ \{/))
            declare(file, words[split(substr(line, 1, RLENGTH), words, " ") - 1])
        if (line ~ /^(static|typedef) [^{]*[[(=;]/ || line ~ /^\} [a-z_]/)
            declare_declarator(file, line)
        else if (line ~ /^(static|typedef) .*\} [a-z_]/ && sub(/^[^}]*\}/, "", line))
            declare_declarator(file, line)
    }
}

# Leaves strings and members alone.
function rename(file, line,    out, token) {
    while (match(line, /"([^"\\]|\\.)*"|'([^'\\]|\\.)'|(\.|->)?[A-Za-z0-9_]+/)) {
        token = substr(line, RSTART, RLENGTH)
        out = out substr(line, 1, RSTART - 1) ((file, token) in renamed ? renamed[file, token] : token)
        line = substr(line, RSTART + RLENGTH)
    }
    return out line
}

# What a private header declares stays inside the engine's binary.
function emit_header(file,    n, line) {
    if (file in emitted)
        return
    emitted[file]
    emit_includes(file)
    find_names(file)
    print "\n/*** " file " ***/\n#pragma GCC visibility push(hidden)"
    for (n = 1; n <= lines[file]; n++) {
        line = text[file, n]
        if (line !~ /^#include/)
            print line
        else if (line !~ /^#include ("|<vmtap)/)
            print "#pragma GCC visibility push(default)\n" line "\n#pragma GCC visibility pop"
    }
    print "#pragma GCC visibility pop"
}

function emit_source(file,    n, line, macros) {
    find_names(file)
    print "\n/*** " file " ***/"
    for (n = 1; n <= lines[file]; n++) {
        line = text[file, n]
        if (line ~ /^#include ("|<vmtap)/)
            continue
        print line ~ /^#include/ ? line : rename(file, line)
        if (match(line, /^#define [A-Za-z0-9_]+/))
            macros = macros "#undef " substr(line, 9, RLENGTH - 8) "\n"
    }
    printf "%s", macros
}

BEGIN {
    for (a = 1; a < ARGC; a++)
        if (ARGV[a] ~ /\.c$/)
            emit_includes(ARGV[a])
    for (a = 1; a < ARGC; a++)
        if (ARGV[a] ~ /\.c$/)
            emit_source(ARGV[a])
}
