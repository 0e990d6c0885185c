/* Writes JSON values without sprintf, which is 50 times slower. Each function writes at `at` and
 * returns the end. */
#ifndef RANKWEAVE_TRACE_WRITE_JSON_TEXT_H
#define RANKWEAVE_TRACE_WRITE_JSON_TEXT_H

#include <stdint.h>
#include <string.h>

#define PUT_LITERAL(at, literal) \
    ((char *)memcpy(at, literal, sizeof(literal) - 1) + sizeof(literal) - 1)

/* The room that put_string() needs for a text of this length. */
#define JSON_STRING_SIZE(length) (6 * (length) + 2)

/* These may write up to 24 bytes, also past the end that they return. */
char *put_unsigned(char *at, uint64_t number);
char *put_integer(char *at, int64_t number);
char *put_microseconds(char *at, uint64_t ns);

/* Quotes and escapes the text. Bytes that are not UTF-8 become U+FFFD. */
char *put_string(char *at, const char *text);

#endif
