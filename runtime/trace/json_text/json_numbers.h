/* Reads the numbers of JSON exactly, and whatever the locale. */
#ifndef RANKWEAVE_TRACE_JSON_TEXT_JSON_NUMBERS_H
#define RANKWEAVE_TRACE_JSON_TEXT_JSON_NUMBERS_H

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Times and durations beyond this, either way, are faults. */
#define JSON_TIME_LIMIT_NS ((INT64_C(1) << 62) - 1)

ALWAYS_INLINE bool is_digit(char character)
{
    return (unsigned char)(character - '0') < 10;
}

/* -1 if it is none. */
static inline int hex_digit(char character)
{
    unsigned letter = (unsigned)(character | 0x20) - 'a';

    return is_digit(character) ? character - '0' : letter < 6 ? (int)letter + 10 : -1;
}

/* Returns the end of an integer that fits, and is written as printf would write it, or NULL. */
ALWAYS_INLINE const char *read_integer(const char *at, int64_t *integer)
{
    bool is_negative = *at == '-';
    const char *first = at + is_negative;
    uint64_t value = 0;

    for (at = first; is_digit(*at); at++)
        value = value * 10 + (uint64_t)(*at - '0');
    if (UNLIKELY(at == first || at - first > 19 || value > (uint64_t)INT64_MAX + is_negative ||
                 (*first == '0' && (at - first > 1 || is_negative))))
        return NULL;
    *integer = (int64_t)(is_negative ? -value : value);
    return at;
}

/* Whether it follows JSON's grammar, and a double can hold it. Viewers refuse 1e999. */
bool is_finite_json_number(const char *at, const char *end);

/* `ns` is rounded down, and `rest` is in billionths of a nanosecond. */
struct exact_time {
    int64_t ns;
    int32_t rest;
};

/* Reads microseconds. Returns their end, or NULL if there are none, or too many. */
const char *read_microseconds(const char *at, struct exact_time *time);

/* A quicker way for the usual spelling. The caller must check that the number really ends there. */
ALWAYS_INLINE const char *read_plain_microseconds(const char *at, struct exact_time *time)
{
    const char *end = at;
    uint64_t value = 0, scale = 1000;

    for (; is_digit(*end); end++)
        value = value * 10 + (uint64_t)(*end - '0');
    if (UNLIKELY(end == at || end - at > 16 || (*at == '0' && end - at > 1)))
        return NULL;
    if (*end == '.' && is_digit(end[1]))
        for (end++; scale > 1 && is_digit(*end); end++, scale /= 10)
            value = value * 10 + (uint64_t)(*end - '0');
    *time = (struct exact_time){(int64_t)(value * scale), 0};
    return value * scale < JSON_TIME_LIMIT_NS ? end : NULL;
}

/* Rounding the sum keeps the order of ends, which rounding both would not. */
int64_t rounded_sum_ns(struct exact_time a, struct exact_time b);

#endif
