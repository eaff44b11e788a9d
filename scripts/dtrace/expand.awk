# Fills in each #include and each list of probes, so that an installed script is one file and needs
# no C preprocessor. `folder` is where the includes are.

function emit(line,    word) {
    while (line !~ /^#define/ && match(line, /[A-Z]+_EVENTS/)) {
        word = substr(line, RSTART, RLENGTH)
        if (!(word in lists)) {
            printf "%s: %s is not defined\n", FILENAME, word >"/dev/stderr"
            exit 1
        }
        line = substr(line, 1, RSTART - 1) lists[word] substr(line, RSTART + RLENGTH)
    }
    if (line ~ /^#define/) {
        match(line, /[A-Z]+_EVENTS/)
        lists[substr(line, RSTART, RLENGTH)] = substr(line, RSTART + RLENGTH + 1)
        return
    }
    if (line ~ /^vmtap\$target/)
        gsub(/, /, ",\n", line)
    print line
}

/^#include/ {
    print ""
    while ((getline included <(folder "/" substr($2, 2, length($2) - 2))) > 0)
        emit(included)
    next
}

{ emit($0) }
