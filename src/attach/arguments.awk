# Writes a row of C for each probe: its name, and its arguments as `vmtap list` shows them.
END {
    for (p = 1; p <= probes; p++)
        printf "{\"%s\", \"%s\"},\n", name[p], arguments(p, "str(NAME)", "NAME")
}
