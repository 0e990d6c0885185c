/* Checks for C unit tests. A failed check prints its place and values and the test goes on, so
 * that one run shows every failure. End main with `return check_result();`.
 *
 * Each argument is evaluated once, and each check yields whether it passed. The failure count is
 * private to a source file. */
#ifndef RANKWEAVE_TESTS_CHECK_H
#define RANKWEAVE_TESTS_CHECK_H

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define CHECK(condition) check_true(__FILE__, __LINE__, #condition, (condition))
#define CHECK_EQ(a, b) check_equal(__FILE__, __LINE__, #a " == " #b, (intmax_t)(a), (intmax_t)(b))
#define CHECK_STR(a, b) check_same_text(__FILE__, __LINE__, #a " equals " #b, (a), (b))
#define CHECK_CONTAINS(text, part) check_contains(__FILE__, __LINE__, #text, (text), (part))

/* Atomic, because tests also check from threads. */
static _Atomic int check_failures;

__attribute__((format(printf, 1, 2))) static inline bool check_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    check_failures++;
    return false;
}

static inline const char *check_printable(const char *text)
{
    return text ? text : "(null)";
}

static inline bool check_true(const char *file, int line, const char *claim, bool holds)
{
    return holds || check_fail("%s:%d: failed: %s\n", file, line, claim);
}

static inline bool check_equal(const char *file, int line, const char *claim, intmax_t a,
                               intmax_t b)
{
    return a == b || check_fail("%s:%d: failed: %s: %jd is not %jd\n", file, line, claim, a, b);
}

static inline bool check_same_text(const char *file, int line, const char *claim, const char *a,
                                   const char *b)
{
    if (a && b ? strcmp(a, b) == 0 : a == b)
        return true;
    return check_fail("%s:%d: failed: %s: \"%s\" is not \"%s\"\n", file, line, claim,
                      check_printable(a), check_printable(b));
}

static inline bool check_contains(const char *file, int line, const char *name, const char *text,
                                  const char *part)
{
    if (text && part && strstr(text, part))
        return true;
    return check_fail("%s:%d: failed: %s is \"%s\", which lacks \"%s\"\n", file, line, name,
                      check_printable(text), check_printable(part));
}

/* The test's exit status. */
static inline int check_result(void)
{
    if (check_failures == 0)
        return 0;
    fprintf(stderr, "failed checks: %d\n", check_failures);
    return 1;
}

#endif
