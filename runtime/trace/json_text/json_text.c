#include "trace/json_text/json_text.h"

char *put_long_number(char *at, uint64_t number)
{
    const uint64_t eight = 100000000;

    if (number < eight * eight) {
        at = put_short(at, (uint32_t)(number / eight));
    } else {
        at = put_short(at, (uint32_t)(number / (eight * eight)));
        at = put_digits(at, eight_digits((uint32_t)(number / eight % eight)), 0);
    }
    return put_digits(at, eight_digits((uint32_t)(number % eight)), 0);
}

size_t character_length(const unsigned char *text)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t length = text[0] >= 0xf8 ? 0 : text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
    uint32_t code = text[0] & (0x7fU >> length);

    if (!length || text[0] < 0xc0)
        return 0;
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    return code < least[length] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000) ? 0
                                                                                        : length;
}

char *put_string(char *at, const char *text)
{
    *at++ = '"';
    for (const unsigned char *next = (const unsigned char *)text; *next;) {
        if (*next >= ' ' && *next < 0x7f && *next != '"' && *next != '\\') {
            *at++ = (char)*next++;
            continue;
        }
        size_t length = *next < 0x80 ? 1 : character_length(next);
        if (!length) {
            at = PUT_LITERAL(at, "\\ufffd");
            next++;
        } else if (*next < ' ' || *next == 0x7f) {
            at = PUT_LITERAL(at, "\\u00");
            *at++ = "01234567"[*next >> 4];
            *at++ = "0123456789abcdef"[*next++ & 15];
        } else {
            if (*next == '"' || *next == '\\')
                *at++ = '\\';
            for (; length; length--)
                *at++ = (char)*next++;
        }
    }
    *at++ = '"';
    return at;
}
