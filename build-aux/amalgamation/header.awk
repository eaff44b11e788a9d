# Prints <vmtap.h> and <vmtap/jit.h> with every header of `folder` that they include in its place.
# <vmtap/probes.h> is on standard input. GNU C's extensions get the names of vmtap.h.in.

function emit(name,    path, line, status) {
    if (name in done)
        return
    done[name]
    path = name == "vmtap/probes.h" ? "-" : folder "/" name
    print ""
    while ((status = (getline line <path)) > 0) {
        if (line ~ /^#include <vmtap[.\/]/) {
            gsub(/^#include <|>.*/, "", line)
            emit(line)
            continue
        }
        gsub(/__attribute__/, "VMTAP_GNU_attribute", line)
        gsub(/__asm__ __volatile__\(/, "VMTAP_GNU_asm(", line)
        while (match(line, /__(builtin_(expect|constant_p)|atomic_(load_n|store_n|fetch_add))\(/))
            line = substr(line, 1, RSTART - 1) "VMTAP_GNU" substr(line, RSTART + 1)
        print line
    }
    if (status < 0) {
        print "amalgamation: cannot read " path >"/dev/stderr"
        exit 1
    }
    close(path)
}

BEGIN {
    emit("vmtap.h")
    emit("vmtap/jit.h")
}
