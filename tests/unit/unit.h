/* cmocka, with the headers that it wants first. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#define assert_contains(text, part)                                      \
    do {                                                                 \
        const char *whole = (text);                                      \
        if (!whole || !strstr(whole, (part)))                            \
            fail_msg("\"%s\" lacks \"%s\"", whole ? whole : "", (part)); \
    } while (0)

/* A test between its file's set_up() and tear_down(). */
#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)
