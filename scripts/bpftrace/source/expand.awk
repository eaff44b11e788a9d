# Makes one standalone script:  awk -f expand.awk *.parts NAME.in >../NAME.bt
#
#   %part NAME ... %end   defines a part; a later definition replaces an earlier one
#   %use NAME A | B       inserts it at this indentation, with A for {1} and B for {2}
#   %map NAME KEYS        declares a map of integers that has KEYS integer keys
#   %scratch NAME [KEYS]  the same, for a map that is not printed; without KEYS, of any type
#   %seed, %clear         fix the types of those maps, and empty the scratch ones
#   %% TEXT               a comment that is left out

/^%%/ { next }
/^%part / { part = $2; size[part] = 0; next }
/^%end$/ { part = ""; next }
part != "" { body[part, ++size[part]] = $0; next }
FILENAME ~ /\.in$/ { expand($0) }

function replace(text, from, to,    at, done) {
    while ((at = index(text, from))) {
        done = done substr(text, 1, at - 1) to
        text = substr(text, at + length(from))
    }
    return done text
}

function expand(line,    word, indent, value, values, at, v, text) {
    split(line, word, " ")
    match(line, /^ */)
    indent = substr(line, 1, RLENGTH)
    if (word[1] == "%use") {
        if (!(word[2] in size)) {
            print FILENAME ": there is no part " word[2] >"/dev/stderr"
            exit 1
        }
        sub(/^ *%use [^ ]+ */, "", line)
        values = split(line, value, / \| /)
        for (at = 1; at <= size[word[2]]; at++) {
            text = body[word[2], at]
            for (v = 1; v <= values; v++)
                text = replace(text, "{" v "}", value[v])
            expand(text == "" ? "" : indent text)
        }
    } else if (word[1] == "%map" || word[1] == "%scratch") {
        if (!(word[2] in keys))
            map[++maps] = word[2]
        keys[word[2]] = word[3] + 0
        if (word[1] == "%scratch")
            scratch[word[2]] = 1
    } else if (line != "" || (lines > 0 && out[lines] != "")) {
        out[++lines] = line
    }
}

END {
    for (l = 1; l <= lines; l++) {
        if (out[l] !~ /%(seed|clear)$/) {
            print out[l]
            continue
        }
        for (m = 1; m <= maps; m++) {
            if (out[l] ~ /clear/ && (map[m] in scratch))
                print "    clear(" map[m] ");"
            if (out[l] ~ /clear/ || !keys[map[m]])
                continue
            entry = map[m] "[$zero"
            for (k = 1; k < keys[map[m]]; k++)
                entry = entry ", $zero"
            print "    " entry "] = $zero; delete(" entry "]);"
        }
    }
}
