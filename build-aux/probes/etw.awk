# The back end for Windows: each probe is a TraceLogging event, behind one test of its keyword.

function keyword(p,    subject) {
    subject = name[p]
    sub(/__.*/, "", subject)
    if (!(subject in keywords)) {
        printf "etw.awk: give the probe %s a keyword\n", name[p] >"/dev/stderr"
        exit 1
    }
    return "VMTAP_ETW_" keywords[subject]
}

# The bytes that describe a field after its name: its type, and for text its encoding.
function field_type(p, a) {
    if (type[p, a] == "string")
        return "\\202\\043" # NUL-terminated bytes, with a second type: UTF-8
    if (type[p, a] == "int64_t")
        return "\\011"
    return argument[p, a] ~ /^(context|thread|previous|frame|parent)$|address$/ ? "\\025" : "\\012"
}

# A C string: a 16-bit size, a byte that says "no tags", the event's name, and its fields.
function metadata(p,    a, text, size) {
    text = name[p] "\\000"
    size = 3 + length(name[p]) + 1
    for (a = 1; a <= argc[p]; a++) {
        text = text argument[p, a] "\\000" field_type(p, a)
        size += length(argument[p, a]) + 1 + length(field_type(p, a)) / 4
    }
    return sprintf("\"\\%03o\\%03o\\000%s\"", size % 256, int(size / 256), text)
}

END {
    keywords["context"] = keywords["execute"] = "CONTEXTS"
    keywords["gc"] = "GC"
    keywords["compile"] = keywords["code"] = "COMPILES"
    keywords["task"] = "TASKS"
    keywords["mark"] = keywords["counter"] = "MARKS"
    keywords["function"] = keywords["thread"] = keywords["stack"] = "CALLS"
    keywords["object"] = "OBJECTS"

    print "/* Generated from probes.d: the probes as TraceLogging events. */"
    print "#include <vmtap/etw.h>\n"
    for (p = 1; p <= probes; p++) {
        printf "#define %s_ENABLED() VMTAP_ETW_ENABLED_(%s)\n", macro[p], keyword(p)
        print "static __attribute__((noinline, cold, unused)) void"
        printf "vmtap_probe_%s_(%s)\n{\n", name[p], arguments(p, "const char *NAME", "TYPE NAME")
        printf "    struct vmtap_etw_data_ data_[] = {{0, 0, 0}, {0, 0, 0},\n        %s};\n",
            arguments(p, "vmtap_etw_text_(NAME)", "vmtap_etw_bytes_(&NAME, 8, 0)")
        printf "    vmtap_etw_write_(%s,\n        %s, data_, %d);\n}\n", keyword(p), metadata(p), argc[p] + 2
        printf "#define %s(%s) \\\n", macro[p], arguments(p, "NAME", "NAME")
        printf "    (%s_ENABLED() ? vmtap_probe_%s_(%s) : (void)0)\n\n", macro[p], name[p],
            arguments(p, "(NAME)", "(TYPE)(NAME)")
    }
}
