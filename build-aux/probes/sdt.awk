# The back end over <sys/sdt.h>: one nop and one ELF note for each site.
#
# The header defines its own semaphores, so no `dtrace -G` step is needed.
# Defining _SDT_HAS_SEMAPHORES would change the engine's own probes, so each
# probe is an inline function, compiled while three macros of <sys/sdt.h> are
# replaced.

function emit_probe(p) {
    begin_wrapper(p)
    printf "    STAP_PROBE%d(vmtap, %s, %s);\n", argc[p], name[p], arguments(p, "(uint64_t)(uintptr_t)NAME", "NAME")
    end_wrapper(p)
}

function is_call(p) {
    return name[p] == "function__entry" || name[p] == "function__return"
}

END {
    # Byte offsets in struct vmtap_word of the semaphores that the library answers.
    in_word["counter__value"] = 2
    in_word["stack__frame"] = 4
    in_word["stack__publish"] = 6

    print "/* Generated from probes.d: the probes over <sys/sdt.h>. */"
    print "#include <vmtap/sdt.h>\n"
    for (p = 1; p <= probes; p++) {
        if (name[p] in in_word) {
            semaphore = "vmtap_word_.bits.part." name[p]
            symbol = "vmtap_word_+" in_word[name[p]]
        } else {
            semaphore = symbol = "vmtap_" name[p] "_semaphore"
            printf "VMTAP_SEMAPHORE_(%s)\n", semaphore
        }
        printf "#define VMTAP_SEMAPHORE_%s %s\n", name[p], semaphore
        printf "#define VMTAP_SYMBOL_%s \"%s\"\n", name[p], symbol
        printf "#define %s_ENABLED() VMTAP_UNLIKELY_(vmtap_is_up_(&%s))\n\n", macro[p], semaphore
    }
    # <sys/sdt.h> omits a variadic argument, and clang keeps renaming its warning of that.
    print "#ifdef __clang__\n#pragma clang diagnostic push"
    print "#pragma clang diagnostic ignored \"-Wpedantic\"\n#endif"
    count = split("_SDT_SEMAPHORE _SDT_NOTE_SEMAPHORE_USE STAP_SDT_ARG_CONSTRAINT", replaced, " ")
    for (m = 1; m <= count; m++)
        printf "#pragma push_macro(\"%s\")\n#undef %s\n", replaced[m], replaced[m]
    print "#define _SDT_SEMAPHORE(provider, name) VMTAP_NOTE_ADDRESS_ VMTAP_SYMBOL_##name \"\\n\" VMTAP_KEEP_SITE_"
    print "#define _SDT_NOTE_SEMAPHORE_USE(provider, name) \\"
    print "    __asm__ __volatile__(\"\" : : \"m\"(VMTAP_SEMAPHORE_##name));"
    print "#define STAP_SDT_ARG_CONSTRAINT nr\n"
    # gcc sizes an asm by its lines, and so would not inline a helper that holds a probe's note.
    print "#pragma push_macro(\"__volatile__\")\n#if !defined(__clang__) && __GNUC__ >= 9"
    print "#undef __volatile__\n#define __volatile__ volatile __inline__\n#endif\n"
    for (p = 1; p <= probes; p++)
        if (!is_call(p))
            emit_probe(p)
    print "#if defined(VMTAP_MEMORY_OPERANDS) && !defined(__clang__) && defined(__x86_64__)"
    print "#undef STAP_SDT_ARG_CONSTRAINT\n#define STAP_SDT_ARG_CONSTRAINT nor\n#endif\n"
    for (p = 1; p <= probes; p++)
        if (is_call(p))
            emit_probe(p)
    print "#pragma pop_macro(\"__volatile__\")"
    for (m = 1; m <= count; m++)
        printf "#pragma pop_macro(\"%s\")\n", replaced[m]
    print "#ifdef __clang__\n#pragma clang diagnostic pop\n#endif"
}
