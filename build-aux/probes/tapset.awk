# The SystemTap tapset that names each probe's arguments.

END {
    print "// Generated from probes.d: an alias for each probe of vmtap-probes(7), with its arguments by name."
    print "// The script's first argument is the executable or library that holds the probes."
    for (p = 1; p <= probes; p++) {
        alias = name[p]
        gsub(/__/, "_", alias)
        printf "\nprobe vmtap.%s = process(@1).provider(\"vmtap\").mark(\"%s\")\n{\n", alias, name[p]
        for (a = 1; a <= argc[p]; a++)
            printf (type[p, a] == "string" ? "    %s = user_string($arg%d, \"[unknown]\")\n" : "    %s = $arg%d\n"),
                argument[p, a], a
        print "}"
    }
}
