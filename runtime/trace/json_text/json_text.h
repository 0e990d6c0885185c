/* Writes JSON values without sprintf, which is 50 times slower. Each function writes at `at` and
 * returns the end. */
#ifndef RANKWEAVE_TRACE_JSON_TEXT_JSON_TEXT_H
#define RANKWEAVE_TRACE_JSON_TEXT_JSON_TEXT_H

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

/* This and the next two may write up to 24 bytes, also past the end that they return. */
static inline char *put_unsigned(char *at, uint64_t number)
{
    if (number < 10) {
        *at = (char)('0' + number);
        return at + 1;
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

static inline __attribute__((always_inline)) char *put_microseconds(char *at, uint64_t ns)
{
    uint32_t rest = (uint32_t)(ns % 1000);
    uint32_t decimals = '.' | (rest / 100 | rest / 10 % 10 << 8 | rest % 10 << 16 | 0x303030) << 8;

    at = put_unsigned(at, ns / 1000);
    memcpy(at, &decimals, sizeof decimals);
    return at + sizeof decimals;
}

/* Quotes and escapes the text. Bytes that are not UTF-8 become U+FFFD. */
char *put_string(char *at, const char *text);

#endif
