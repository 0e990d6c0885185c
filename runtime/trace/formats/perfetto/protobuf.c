#include "trace/formats/perfetto/protobuf.h"

#include "base/utf8.h"
#include "trace/json_text/json_text.h"

char *put_text(char *at, unsigned field, const char *text)
{
    char *content = at = open_message(at, field);

    for (const unsigned char *next = (const unsigned char *)text; *next;) {
        if (*next < 0x80) {
            *at++ = (char)*next++;
            continue;
        }
        size_t length = utf8_character_size((const char *)next);
        at = length ? mempcpy(at, next, length) : PUT_LITERAL(at, "\xef\xbf\xbd");
        next += MAX(length, 1);
    }
    return close_message(content, at);
}

char *close_long_message(char *content, size_t size)
{
    char length[10];
    size_t length_size = (size_t)(put_varint(length, size) - length);

    memmove(content - 1 + length_size, content, size);
    return (char *)mempcpy(content - 1, length, length_size) + size;
}

ALWAYS_INLINE void skip(struct bytes *from, size_t size)
{
    from->at += size;
    from->size -= size;
}

inline bool take_varint(struct bytes *from, uint64_t *number)
{
    *number = 0;
    for (size_t i = 0; i < from->size && i < 10; i++) {
        *number |= (uint64_t)(from->at[i] & 0x7f) << 7 * i;
        if (from->at[i] < 0x80) {
            skip(from, i + 1);
            return true;
        }
    }
    return false;
}

bool take_field(struct bytes *from, struct field *field)
{
    struct bytes rest = *from;
    uint64_t tag, size = 0;

    if (!take_varint(&rest, &tag) || tag < 8 || tag > UINT32_MAX)
        return false;
    *field = (struct field){.number = (uint32_t)(tag >> 3), .type = tag & 7};
    switch (field->type) {
    case WIRE_VARINT:
        if (!take_varint(&rest, &field->value))
            return false;
        break;
    case WIRE_BYTES:
        if (!take_varint(&rest, &size) || size > rest.size)
            return false;
        field->content = (struct bytes){rest.at, size};
        break;
    case WIRE_FIXED64:
    case WIRE_FIXED32:
        size = field->type == WIRE_FIXED64 ? 8 : 4;
        if (size > rest.size)
            return false;
        memcpy(&field->value, rest.at, size);
        break;
    default:
        return false;
    }
    skip(&rest, size);
    *from = rest;
    return true;
}

struct field find_field(struct bytes message, uint32_t number)
{
    struct field found = {0};

    for (struct field field; take_field(&message, &field);)
        if (field.number == number)
            found = field;
    return found;
}

static bool take_packed(struct repeated *repeated, struct field *value)
{
    struct bytes *packed = &repeated->packed;

    *value = (struct field){.number = repeated->number, .type = repeated->type};
    if (repeated->type == WIRE_VARINT)
        return take_varint(packed, &value->value);
    if (packed->size < sizeof value->value)
        return false;
    memcpy(&value->value, packed->at, sizeof value->value);
    packed->at += sizeof value->value;
    packed->size -= sizeof value->value;
    return true;
}

bool take_repeated(struct repeated *repeated, struct field *value)
{
    while (!take_packed(repeated, value)) {
        do {
            if (!take_field(&repeated->message, value))
                return false;
        } while (value->number != repeated->number);
        repeated->packed = value->content;
        if (value->type != WIRE_BYTES)
            break;
    }
    return true;
}
