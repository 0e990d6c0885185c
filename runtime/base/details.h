/* Typed arguments, packed the same way in spools, in the event model and in native traces. Each is
 * a type byte, a key and its NUL, then 8 bytes of a number, 1 of a bool, or a text and its NUL. */
#ifndef RANKWEAVE_BASE_DETAILS_H
#define RANKWEAVE_BASE_DETAILS_H

#include "base/array.h"

#include <stdint.h>

enum {
    DETAILS_SIZE_LIMIT = 8 << 20,
    DETAIL_FIELD_BIT = 0x80 /* in the type byte */
};

enum detail_type {
    DETAIL_INTEGER = 1,
    DETAIL_REAL,
    DETAIL_BOOL,
    DETAIL_STRING, /* any bytes but NUL */
    DETAIL_JSON    /* one valid JSON value in UTF-8, on one line; only imported traces have these */
};

struct detail {
    const char *key;
    enum detail_type type;
    bool is_field; /* no argument, but an unknown field of an imported JSON event */
    union {
        int64_t integer; /* also a bool */
        double real;
        const char *text;
    };
    size_t length; /* of the text, which needs no NUL when it is packed */
};

/* A key may repeat; its last value holds. */
struct details {
    uint32_t size;
    unsigned char bytes[];
} __attribute__((packed));

static inline size_t details_span(const struct details *details)
{
    return sizeof *details + details->size;
}

size_t detail_size(const struct detail *detail);
/* Packs one at `at` and returns the end, or NULL if it would pass `limit`. */
unsigned char *detail_pack(unsigned char *at, const unsigned char *limit,
                           const struct detail *detail);
/* Unpacks the one at `*offset` and moves past it. False at the end, or if `details` is NULL. */
bool details_next(const struct details *details, size_t *offset, struct detail *detail);
/* Finds the last argument with this key. */
bool details_find(const struct details *details, const char *key, struct detail *detail);
/* NULL, or `otherwise`, unless that argument is a text, or an integer or a bool. */
const char *details_text(const struct details *details, const char *key);
int64_t details_integer(const struct details *details, const char *key, int64_t otherwise);
/* For bytes from a file. It takes DETAIL_JSON on trust. */
bool details_are_valid(const void *bytes, size_t size);
/* NULL when memory runs out. */
MUST_CHECK struct details *details_copy(const struct details *details);

/* Builds a `struct details`. A zeroed one is empty, and so is one whose count is set to 0. */
typedef ARRAY(unsigned char) details_buffer;

/* These are false when memory runs out, or past DETAILS_SIZE_LIMIT. */
MUST_CHECK bool details_add(details_buffer *buffer, const struct detail *detail);
MUST_CHECK bool details_add_packed(details_buffer *buffer, const void *bytes, size_t size);
MUST_CHECK bool details_add_integer(details_buffer *buffer, const char *key, int64_t value);
MUST_CHECK bool details_add_string(details_buffer *buffer, const char *key, const char *text);

/* Adds it in place of an earlier one with its key, unless that would pass `size_limit`. */
MUST_CHECK bool details_set(details_buffer *buffer, const struct detail *detail, size_t size_limit);

/* NULL if it is empty. Valid until the next addition. */
static inline const struct details *details_in(const details_buffer *buffer)
{
    return buffer->count > sizeof(struct details) ? (const struct details *)buffer->items : NULL;
}

enum {
    ADDRESS_TEXT_SIZE = 19
};

/* How a detail shows an address: "0x7f12". Returns a pointer into `text`. */
const char *address_text(uint64_t address, char text[ADDRESS_TEXT_SIZE]);

#endif
