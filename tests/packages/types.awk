# Reads `readelf --debug-dump=info`. Prints each type named vmtap_*, a member to a line, and what
# each variable named abi_* points to. Typedefs are resolved, so all compilers give the same text.

/^ *<[0-9]+><[0-9a-f]+>: Abbrev Number: [1-9]/ {
    split($1, place, /[<>]+/)
    entry = at_depth[place[2]] = place[3]
    entries[++count] = entry
    tag[entry] = $NF
    gsub(/\(DW_TAG_|\)/, "", tag[entry])
    if (place[2] > 1) {
        parent = at_depth[place[2] - 1]
        child[parent, ++children[parent]] = entry
    }
    next
}

$2 ~ /^DW_AT_/ {
    attribute = substr($2, 7)
    sub(/:$/, "", attribute)
    if (attribute == "encoding")
        of[entry, attribute] = $0
    else if (attribute == "type" && match($0, /<0x[0-9a-f]+>/))
        of[entry, attribute] = substr($0, RSTART + 3, RLENGTH - 4)
    else
        of[entry, attribute] = $NF
}

function spell(type,    inner, text, at, part) {
    if (type == "")
        return "void"
    inner = of[type, "type"]
    if (tag[type] == "base_type") {
        if (of[type, "name"] == "char" && type in plain_char)
            return "char"
        text = of[type, "encoding"] ~ /float/ ? "float" : of[type, "encoding"] ~ /unsigned/ ? "uint" : "int"
        return text 8 * of[type, "byte_size"]
    }
    if (tag[type] == "pointer_type")
        return spell(inner) "*"
    if (tag[type] == "array_type") {
        part = child[type, 1]
        at = (part, "upper_bound") in of ? of[part, "upper_bound"] + 1 : of[part, "count"]
        return spell(inner) "[" at "]"
    }
    if (tag[type] == "subroutine_type") {
        for (at = 1; at <= children[type]; at++)
            text = text (at > 1 ? ", " : "") spell(of[child[type, at], "type"])
        return spell(inner) "(" text ")"
    }
    if (tag[type] ~ /^(structure|union|enumeration)_type$/)
        return of[type, "name"] != "" ? of[type, "name"] : "anonymous"
    return spell(inner)
}

function members(owner, type, prefix, base,    at, member, offset) {
    for (at = 1; at <= children[type]; at++) {
        member = child[type, at]
        offset = base + of[member, "data_member_location"]
        if (tag[member] == "enumerator")
            print owner ": " of[member, "name"] " = " of[member, "const_value"]
        else if (tag[member] == "member" && spell(of[member, "type"]) == "anonymous")
            members(owner, of[member, "type"], prefix of[member, "name"] ".", offset)
        else if (tag[member] == "member")
            print owner ": at " offset " " spell(of[member, "type"]) " " prefix of[member, "name"]
    }
}

$2 == "DW_AT_name" && /: (\([a-z0-9_]*\) )?char$/ { plain_char[entry] }

END {
    for (number = 1; number <= count; number++) {
        entry = entries[number]
        name = of[entry, "name"]
        if (tag[entry] == "variable" && name ~ /^abi_/)
            print name, spell(of[of[entry, "type"], "type"])
        else if (tag[entry] ~ /_type$/ && name ~ /^vmtap_/ && children[entry] > 0) {
            print name ": " of[entry, "byte_size"] " bytes"
            members(name, entry, "", 0)
        }
    }
}
