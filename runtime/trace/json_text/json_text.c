#include "trace/json_text/json_text.h"

#include "base/utf8.h"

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

char *put_string(char *at, const char *text)
{
    *at++ = '"';
    for (const unsigned char *next = (const unsigned char *)text; *next;) {
        if (*next >= ' ' && *next < 0x7f && *next != '"' && *next != '\\') {
            *at++ = (char)*next++;
            continue;
        }
        size_t length = utf8_character_size((const char *)next);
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
