# Counts the tests in the standard output of .ci/run's steps. A test is a line of TAP, perhaps after
# the name of its part, or what automake's driver makes of one. A step that failed with no failed
# test, as lint and a broken build do, counts as one failure.
/^== [a-z0-9.-]+: (ok|FAILED)$/ {
    if ($NF == "FAILED" && failed == failed_before)
        failed++
    failed_before = failed
    next
}
/^PASS: / { passed++; next }
/^SKIP: / { skipped++; next }
/^(FAIL|ERROR): / { failed++; next }
{ sub(/^[a-z0-9.-]+: /, "") }
/^not ok [0-9]+ / { failed++; next }
/^(ok [0-9]+ .*|1\.\.0) # SKIP/ { skipped++; next }
/^ok [0-9]+ / { passed++ }
END { printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped }
