# Reads probes.d for the generator that follows it on the command line:
#   awk -f parse.awk -f GENERATOR.awk probes.d
# The generator's END rule finds, for p in 1..probes and a in 1..argc[p]:
#   name[p], macro[p], type[p, a] and argument[p, a].

/^[ \t]*probe[ \t]/ {
    if ($0 !~ /^[ \t]*probe [a-z_]+\([a-z0-9_ ,*]+\);$/) {
        printf "%s:%d: write one whole probe on a line\n", FILENAME, FNR >"/dev/stderr"
        exit 1
    }
    split($0, part, /[()]/)
    sub(/^[ \t]*probe /, "", part[1])
    name[++probes] = part[1]
    macro[probes] = "VMTAP_" toupper(part[1])
    gsub(/__/, "_", macro[probes])
    argc[probes] = split(part[2], declaration, /, */)
    if (argc[probes] > 5) {
        printf "%s:%d: a probe has at most five arguments\n", FILENAME, FNR >"/dev/stderr"
        exit 1
    }
    for (a = 1; a <= argc[probes]; a++) {
        type[probes, a] = declaration[a] ~ /\*/ ? "string" : declaration[a] ~ /^int/ ? "int64_t" : "uint64_t"
        sub(/.*[ *]/, "", declaration[a])
        argument[probes, a] = declaration[a]
    }
}

# The arguments of probe p, separated by commas. Each is `string_form` or
# `number_form`, where NAME and TYPE stand for its name and its C type.
function arguments(p, string_form, number_form,    a, one, all) {
    for (a = 1; a <= argc[p]; a++) {
        one = type[p, a] == "string" ? string_form : number_form
        gsub(/NAME/, argument[p, a], one)
        gsub(/TYPE/, type[p, a], one)
        all = all (a > 1 ? ", " : "") one
    }
    return all
}

# Opens the inline function behind probe p's macro, and touches the strings that a tracer will
# read. A label needs no touch, as its maker wrote it; the name of generated code is any text.
function begin_wrapper(p,    a) {
    printf "VMTAP_INLINE_ void vmtap_probe_%s_(%s)\n{\n", name[p], arguments(p, "const char *NAME", "TYPE NAME")
    for (a = 1; a <= argc[p]; a++)
        if (type[p, a] == "string" && !(argument[p, a] == "label" && name[p] !~ /^code__/))
            printf "    if (%s_ENABLED())\n        vmtap_touch_(%s);\n", macro[p], argument[p, a]
}

function end_wrapper(p) {
    printf "}\n#define %s(%s) \\\n", macro[p], arguments(p, "NAME", "NAME")
    printf "    vmtap_probe_%s_(%s)\n\n", name[p], arguments(p, "(NAME)", "(TYPE)(NAME)")
}
