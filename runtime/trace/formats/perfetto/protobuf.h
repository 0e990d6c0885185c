/* Protobuf's wire format: as much as Perfetto's packets need. */
#ifndef RANKWEAVE_TRACE_FORMATS_PERFETTO_PROTOBUF_H
#define RANKWEAVE_TRACE_FORMATS_PERFETTO_PROTOBUF_H

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_BYTES = 2,
    WIRE_FIXED32 = 5
};

/* Each of these writes at `at` and returns the end. */

ALWAYS_INLINE char *put_varint(char *at, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *at++ = (char)(number | 0x80);
    *at = (char)number;
    return at + 1;
}

ALWAYS_INLINE char *put_tag(char *at, unsigned field, enum wire_type type)
{
    return put_varint(at, field << 3 | type);
}

ALWAYS_INLINE char *put_number(char *at, unsigned field, uint64_t number)
{
    return put_varint(put_tag(at, field, WIRE_VARINT), number);
}

ALWAYS_INLINE char *put_double(char *at, unsigned field, double number)
{
    return mempcpy(put_tag(at, field, WIRE_FIXED64), &number, sizeof number);
}

ALWAYS_INLINE char *put_bytes(char *at, unsigned field, const void *bytes, size_t size)
{
    return mempcpy(put_varint(put_tag(at, field, WIRE_BYTES), size), bytes, size);
}

/* The room that put_text() needs for a text of this length. */
#define TEXT_FIELD_SIZE(length) (3 * (length) + 8)

/* Bytes that are not UTF-8 become U+FFFD, as in JSON. */
char *put_text(char *at, unsigned field, const char *text);

/* Returns where the content starts, which close_message() takes together with its end. */
ALWAYS_INLINE char *open_message(char *at, unsigned field)
{
    return put_tag(at, field, WIRE_BYTES) + 1;
}

char *close_long_message(char *content, size_t size);

/* A length of more than one byte moves the content. */
ALWAYS_INLINE char *close_message(char *content, char *end)
{
    size_t size = (size_t)(end - content);

    if (UNLIKELY(size >= 0x80))
        return close_long_message(content, size);
    content[-1] = (char)size;
    return end;
}

/* Bytes to read. `at` is NULL for a message that is absent. */
struct bytes {
    const unsigned char *at;
    size_t size;
};

struct field {
    uint32_t number;
    enum wire_type type;
    uint64_t value;       /* 0 for WIRE_BYTES */
    struct bytes content; /* empty for the other types */
};

/* These move `from` past what they read, and leave it as it was if they fail. */
MUST_CHECK bool take_varint(struct bytes *from, uint64_t *number);
/* After false, the message was well formed if nothing is left of it. */
MUST_CHECK bool take_field(struct bytes *from, struct field *field);

/* The last field with this number, or a zeroed one. */
struct field find_field(struct bytes message, uint32_t number);

/* The values of a repeated field of numbers, packed or not. Set the first three. */
struct repeated {
    struct bytes message;
    uint32_t number;
    enum wire_type type; /* of one value */
    struct bytes packed;
};

MUST_CHECK bool take_repeated(struct repeated *repeated, struct field *value);

static inline double field_double(const struct field *field)
{
    double number;

    memcpy(&number, &field->value, sizeof number);
    return number;
}

#endif
