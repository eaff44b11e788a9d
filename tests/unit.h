/* The main() of a unit test: UNIT_MAIN("name", first_test, second_test, ...). It prints TAP, and
 * runs the tests that its arguments name, or all.
 *
 * Each test runs in a process and an empty folder of its own, which is kept if it fails. Check ends
 * the test's process group after 240 s, times CK_TIMEOUT_MULTIPLIER. */
#ifndef VMT_TESTS_UNIT_H
#define VMT_TESTS_UNIT_H

#include <check.h>
#include <ftw.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define UNIT_SKIPPED "# SKIP "

/* Ends a test that cannot run in this build or on this machine. `reason` is a string literal. */
#define UNIT_SKIP(reason) ck_abort_msg("%s", UNIT_SKIPPED reason)

static inline int unit_remove(const char *path, const struct stat *status, int type, struct FTW *at)
{
    (void)status, (void)type, (void)at;
    return remove(path);
}

/* Returns false if the test fails. */
static inline bool unit_run(const char *suite_name, const TTest *test, size_t number)
{
    char folder[4096];
    const char *temporary = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/vmtap-test.XXXXXX", temporary ? temporary : "/tmp");
    if (!mkdtemp(folder) || chdir(folder) != 0) {
        perror(folder);
        exit(EXIT_FAILURE);
    }

    Suite *suite = suite_create(suite_name);
    TCase *only = tcase_create(test->name);
    tcase_set_timeout(only, 240);
    tcase_add_test(only, test);
    suite_add_tcase(suite, only);
    SRunner *runner = srunner_create(suite);
    fflush(stdout);
    srunner_run_all(runner, CK_SILENT);

    TestResult **results = srunner_results(runner);
    TestResult *result = srunner_ntests_run(runner) ? results[0] : NULL;
    const char *message = result ? tr_msg(result) : UNIT_SKIPPED "not selected";
    bool skipped = strncmp(message, UNIT_SKIPPED, strlen(UNIT_SKIPPED)) == 0;
    bool good = skipped || tr_rtype(result) == CK_PASS;
    if (good) {
        printf("ok %zu - %s%s%s\n", number, test->name, skipped ? " " : "", skipped ? message : "");
        nftw(folder, unit_remove, 16, FTW_DEPTH | FTW_PHYS);
    } else {
        fprintf(stderr, "%s:%d: %s\n", tr_lfile(result), tr_lno(result), message);
        printf("not ok %zu - %s\n# its folder is %s\n", number, test->name, folder);
    }
    free(results);
    srunner_free(runner);
    return good;
}

static inline int unit_main(const char *name, const TTest **tests, size_t count, char **wanted)
{
    size_t chosen = *wanted ? 0 : count;
    for (; *wanted; wanted++, chosen++) {
        size_t at = chosen;
        while (at < count && strcmp(tests[at]->name, *wanted) != 0)
            at++;
        if (at == count) {
            printf("Bail out! There is no test %s\n", *wanted);
            return EXIT_FAILURE;
        }
        const TTest *found = tests[at];
        tests[at] = tests[chosen];
        tests[chosen] = found;
    }

    int status = EXIT_SUCCESS;
    printf("1..%zu\n", chosen);
    for (size_t at = 0; at < chosen; at++)
        if (!unit_run(name, tests[at], at + 1))
            status = EXIT_FAILURE;
    return status;
}

#define UNIT_MAIN(name, ...)                                                                       \
    int main(int argc, char **argv)                                                                \
    {                                                                                              \
        const TTest *tests[] = {__VA_ARGS__};                                                      \
        return unit_main(name, tests, sizeof tests / sizeof(const TTest *), argv + (argc > 0));    \
    }

#endif
