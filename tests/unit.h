/* The main() of a unit test: UNIT_MAIN("name", first_test, second_test, ...). */
#ifndef VMT_TESTS_UNIT_H
#define VMT_TESTS_UNIT_H

#include <check.h>
#include <stdlib.h>

#define UNIT_MAIN(name, ...)                                                                       \
    int main(void)                                                                                 \
    {                                                                                              \
        const TTest *tests[] = {__VA_ARGS__};                                                      \
        Suite *suite = suite_create(name);                                                         \
        TCase *all = tcase_create(name);                                                           \
        tcase_set_timeout(all, 240);                                                               \
        for (size_t at = 0; at < sizeof tests / sizeof(const TTest *); at++)                       \
            tcase_add_test(all, tests[at]);                                                        \
        suite_add_tcase(suite, all);                                                               \
        SRunner *runner = srunner_create(suite);                                                   \
        srunner_run_all(runner, CK_VERBOSE);                                                       \
        int failed = srunner_ntests_failed(runner);                                                \
        srunner_free(runner);                                                                      \
        return failed ? EXIT_FAILURE : EXIT_SUCCESS;                                               \
    }

#endif
