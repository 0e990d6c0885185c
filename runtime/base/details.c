#include "base/details.h"

#include "base/compiler.h"

#include <string.h>

static bool is_text(unsigned type)
{
    return type == DETAIL_STRING || type == DETAIL_JSON;
}

static size_t value_size(unsigned type, size_t text_length)
{
    return is_text(type) ? text_length + 1 : type == DETAIL_BOOL ? 1 : sizeof(int64_t);
}

size_t detail_size(const struct detail *detail)
{
    return strlen(detail->key) + 2 + value_size(detail->type, detail->length);
}

unsigned char *detail_pack(unsigned char *at, const unsigned char *limit,
                           const struct detail *detail)
{
    size_t key_size = strlen(detail->key) + 1, size = value_size(detail->type, detail->length);

    if (1 + key_size + size > (size_t)(limit - at))
        return NULL;
    *at++ = (unsigned char)(detail->type | (detail->is_field ? DETAIL_FIELD_BIT : 0));
    at = mempcpy(at, detail->key, key_size);
    if (is_text(detail->type)) {
        memcpy(at, detail->text, detail->length);
        at[detail->length] = '\0';
    } else if (detail->type == DETAIL_BOOL) {
        *at = detail->integer != 0;
    } else {
        memcpy(at, &detail->integer, sizeof detail->integer);
    }
    return at + size;
}

bool details_next(const struct details *details, size_t *offset, struct detail *detail)
{
    if (!details || *offset >= details->size)
        return false;
    const unsigned char *at = details->bytes + *offset;

    *detail = (struct detail){.key = (const char *)at + 1,
                              .type = *at % DETAIL_FIELD_BIT,
                              .is_field = *at & DETAIL_FIELD_BIT};
    at += strlen(detail->key) + 2;
    if (is_text(detail->type)) {
        detail->text = (const char *)at;
        detail->length = strlen(detail->text);
    } else if (detail->type == DETAIL_BOOL) {
        detail->integer = *at != 0;
    } else {
        memcpy(&detail->integer, at, sizeof detail->integer);
    }
    *offset = (size_t)(at - details->bytes) + value_size(detail->type, detail->length);
    return true;
}

bool details_find(const struct details *details, const char *key, struct detail *detail)
{
    struct detail each;
    bool found = false;

    for (size_t offset = 0; details_next(details, &offset, &each);) {
        if (!each.is_field && strcmp(each.key, key) == 0) {
            *detail = each;
            found = true;
        }
    }
    return found;
}

const char *details_text(const struct details *details, const char *key)
{
    struct detail detail;

    return details_find(details, key, &detail) && detail.type == DETAIL_STRING ? detail.text : NULL;
}

int64_t details_integer(const struct details *details, const char *key, int64_t otherwise)
{
    struct detail detail;

    return details_find(details, key, &detail) &&
                   (detail.type == DETAIL_INTEGER || detail.type == DETAIL_BOOL)
               ? detail.integer
               : otherwise;
}

bool details_are_valid(const void *bytes, size_t size)
{
    for (const char *at = bytes, *end = at + size; at < end;) {
        unsigned type = (unsigned char)*at++ % DETAIL_FIELD_BIT;
        size_t key_size = strnlen(at, (size_t)(end - at)) + 1;

        if (type < DETAIL_INTEGER || type > DETAIL_JSON || key_size > (size_t)(end - at))
            return false;
        at += key_size;
        size_t needed = value_size(type, is_text(type) ? strnlen(at, (size_t)(end - at)) : 0);
        if (needed > (size_t)(end - at))
            return false;
        at += needed;
    }
    return size <= DETAILS_SIZE_LIMIT;
}

struct details *details_copy(const struct details *details)
{
    struct details *copy = malloc(details_span(details));

    return copy ? memcpy(copy, details, details_span(details)) : NULL;
}

/* Returns where `size` more bytes go, or NULL. */
static unsigned char *extend(details_buffer *buffer, size_t size)
{
    size_t start = MAX(buffer->count, sizeof(struct details));

    if (size > DETAILS_SIZE_LIMIT + sizeof(struct details) - start ||
        !ARRAY_RESERVE(*buffer, start + size))
        return NULL;
    buffer->count = start + size;
    ((struct details *)buffer->items)->size = (uint32_t)(buffer->count - sizeof(struct details));
    return buffer->items + start;
}

bool details_add(details_buffer *buffer, const struct detail *detail)
{
    size_t size = detail_size(detail);
    unsigned char *at = extend(buffer, size);

    return at && detail_pack(at, at + size, detail);
}

bool details_add_packed(details_buffer *buffer, const void *bytes, size_t size)
{
    unsigned char *at = size ? extend(buffer, size) : NULL;

    if (at)
        memcpy(at, bytes, size);
    return at || !size;
}

bool details_add_integer(details_buffer *buffer, const char *key, int64_t value)
{
    return details_add(buffer, &(struct detail){key, DETAIL_INTEGER, .integer = value});
}

bool details_add_string(details_buffer *buffer, const char *key, const char *text)
{
    return details_add(buffer,
                       &(struct detail){key, DETAIL_STRING, .text = text, .length = strlen(text)});
}

bool details_set(details_buffer *buffer, const struct detail *detail, size_t size_limit)
{
    struct detail old;

    for (size_t start = 0, end = 0; details_next(details_in(buffer), &end, &old); start = end) {
        if (old.is_field == detail->is_field && strcmp(old.key, detail->key) == 0) {
            struct details *details = (struct details *)buffer->items;

            memmove(details->bytes + start, details->bytes + end, details->size - end);
            details->size -= (uint32_t)(end - start);
            buffer->count -= end - start;
            break;
        }
    }
    return buffer->count + detail_size(detail) > size_limit || details_add(buffer, detail);
}

const char *address_text(uint64_t address, char text[ADDRESS_TEXT_SIZE])
{
    char *at = text + ADDRESS_TEXT_SIZE;

    *--at = '\0';
    do
        *--at = "0123456789abcdef"[address % 16];
    while (address /= 16);
    *--at = 'x';
    *--at = '0';
    return at;
}
