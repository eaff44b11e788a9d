# The back end without probes: every macro vanishes.

END {
    print "/* Generated from probes.d: the probes of a build that has none. */"
    for (p = 1; p <= probes; p++) {
        printf "#define %s(%s) \\\n", macro[p], arguments(p, "NAME", "NAME")
        printf "    ((void)(0 && (%s, 0)))\n", arguments(p, "(void)(NAME)", "(void)(NAME)")
        printf "#define %s_ENABLED() 0\n", macro[p]
    }
}
