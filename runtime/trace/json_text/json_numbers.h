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

/* Moves past the digits, and appends them to `value`, which may wrap. */
ALWAYS_INLINE uint64_t add_digits(const char **text, uint64_t value)
{
    const char *at = *text;

    for (uint64_t digit; (digit = (uint64_t)(unsigned char)*at - '0') < 10; at++)
        value = value * 10 + digit;
    *text = at;
    return value;
}

/* Serves the next. */
const char *read_any_integer(const char *at, int64_t *integer);

/* Returns the end of an integer that fits, and is written as printf would write it, or NULL. */
ALWAYS_INLINE const char *read_integer(const char *at, int64_t *integer)
{
    const char *end = at;
    uint64_t value = add_digits(&end, 0);

    if (UNLIKELY((size_t)(end - at) - 1 >= 18 || (*at == '0' && end - at > 1)))
        return read_any_integer(at, integer);
    *integer = (int64_t)value;
    return end;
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
    uint64_t value = add_digits(&end, 0), scale = 1000;

    if (UNLIKELY(end == at || end - at > 16 || (*at == '0' && end - at > 1)))
        return NULL;
    if (*end == '.' && is_digit(end[1])) {
        const char *point = end++;

        value = add_digits(&end, value);
        if (UNLIKELY(end - point > 4))
            return NULL;
        scale = end - point == 4 ? 1 : end - point == 3 ? 10 : 100;
    }
    *time = (struct exact_time){(int64_t)(value * scale), 0};
    return value * scale < JSON_TIME_LIMIT_NS ? end : NULL;
}

/* Rounding the sum keeps the order of ends, which rounding both would not. */
int64_t rounded_sum_ns(struct exact_time a, struct exact_time b);

#endif
