/* Writes JSON values without sprintf, which is 50 times slower. Each function writes at `at` and
 * returns the end. */
#ifndef RANKWEAVE_TRACE_JSON_TEXT_JSON_TEXT_H
#define RANKWEAVE_TRACE_JSON_TEXT_JSON_TEXT_H

#include "base/compiler.h"

#include <stdint.h>
#include <string.h>

#define PUT_LITERAL(at, literal) \
    ((char *)memcpy(at, literal, sizeof(literal) - 1) + sizeof(literal) - 1)

/* The room that put_string() needs for a text of this length. */
#define JSON_STRING_SIZE(length) (6 * (length) + 2)

/* The eight digits of a number below 10^8, first digit in the lowest byte. All are computed at
 * once, by halving the number three times within the lanes of one word. */
static inline uint64_t eight_digits(uint32_t number)
{
    uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t hundreds = (fours * 5243 >> 19) & UINT64_C(0x0000007f0000007f);
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (twos * 103 >> 10) & UINT64_C(0x000f000f000f000f);

    return tens | (twos - tens * 10) << 8;
}

static inline char *put_digits(char *at, uint64_t digits, unsigned skipped)
{
    digits = (digits | UINT64_C(0x3030303030303030)) >> 8 * skipped;
    memcpy(at, &digits, sizeof digits);
    return at + sizeof digits - skipped;
}

static inline char *put_short(char *at, uint32_t number)
{
    uint64_t digits = eight_digits(number);

    return put_digits(at, digits, (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8);
}

/* For 10^8 and more. */
char *put_long_number(char *at, uint64_t number);

/* ".000" to ".999". */
extern const char thousandths[1000][4] HIDDEN;

/* This and the next two may write up to 24 bytes, also past the end that they return. */
ALWAYS_INLINE char *put_unsigned(char *at, uint64_t number)
{
    if (number < 10) {
        *at = (char)('0' + number);
        return at + 1;
    }
    if (number < 1000) {
        uint32_t digits, count = 2 + (number >= 100);

        memcpy(&digits, thousandths[number], sizeof digits);
        digits >>= 8 * (4 - count);
        memcpy(at, &digits, sizeof digits);
        return at + count;
    }
    return number < 100000000 ? put_short(at, (uint32_t)number) : put_long_number(at, number);
}

static inline char *put_integer(char *at, int64_t number)
{
    if (number >= 0)
        return put_unsigned(at, (uint64_t)number);
    *at = '-';
    return put_unsigned(at + 1, -(uint64_t)number);
}

ALWAYS_INLINE char *put_microseconds(char *at, uint64_t ns)
{
    at = put_unsigned(at, ns / 1000);
    memcpy(at, thousandths[ns % 1000], sizeof *thousandths);
    return at + sizeof *thousandths;
}

/* One time is mostly in the same millisecond as the last, whose digits this keeps. A zeroed one is
 * ready. */
struct time_digits {
    uint64_t from_ns, length_ns;
    char text[16];
    size_t count;
};

char *put_time_anew(char *at, struct time_digits *digits, uint64_t ns);

/* Writes what put_microseconds() does. */
ALWAYS_INLINE char *put_time(char *at, struct time_digits *digits, uint64_t ns)
{
    if (UNLIKELY(ns - digits->from_ns >= digits->length_ns))
        return put_time_anew(at, digits, ns);
    uint32_t rest = (uint32_t)(ns - digits->from_ns), microseconds;
    size_t count = digits->count;

    memcpy(&microseconds, thousandths[rest / 1000], sizeof microseconds);
    microseconds >>= 8;
    memcpy(at, digits->text, sizeof digits->text);
    memcpy(at + count, &microseconds, sizeof microseconds);
    memcpy(at + count + 3, thousandths[rest % 1000], sizeof *thousandths);
    return at + count + strlen("123.456");
}

/* Quotes and escapes the text. Bytes that are not UTF-8 become U+FFFD. */
char *put_string(char *at, const char *text);

#endif
