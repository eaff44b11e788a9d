# Wraps each macro of `dtrace -h`, so that it takes the same types as in the other back ends.

END {
    print "\n/* Generated from probes.d: the probes over DTrace's macros. */"
    print "#include <vmtap/base.h>\n"
    print "/* Oracle's macros find an argument's type with a builtin that C++ lacks. */"
    print "#if defined(__cplusplus) && defined(_DT_INTTYPE)"
    print "#undef _DT_INTTYPE\n#define _DT_INTTYPE(expr) __typeof__(expr)\n#endif\n"
    for (p = 1; p <= probes; p++) {
        theirs = "VMTAP_DTRACE_" substr(macro[p], length("VMTAP_") + 1)
        printf "#define %s_ENABLED() VMTAP_UNLIKELY_(__extension__(%s_ENABLED()))\n", macro[p], theirs
        begin_wrapper(p)
        printf "    %s(%s);\n", theirs, arguments(p, "(char *)(uintptr_t)NAME", "NAME")
        # Old versions of `dtrace -G` mishandle a probe in tail position.
        print "    __asm__ __volatile__(\"\");"
        end_wrapper(p)
    }
}
