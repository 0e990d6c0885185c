#include "trace/json_text/json_text.h"

#include "base/utf8.h"
#include "trace/json_text/plain_chunk.h"

#define TEN(a, b)                                                                             \
    {'.', a, b, '0'}, {'.', a, b, '1'}, {'.', a, b, '2'}, {'.', a, b, '3'}, {'.', a, b, '4'}, \
        {'.', a, b, '5'}, {'.', a, b, '6'}, {'.', a, b, '7'}, {'.', a, b, '8'},               \
    {                                                                                         \
        '.', a, b, '9'                                                                        \
    }
#define HUNDRED(a)                                                                             \
    TEN(a, '0'), TEN(a, '1'), TEN(a, '2'), TEN(a, '3'), TEN(a, '4'), TEN(a, '5'), TEN(a, '6'), \
        TEN(a, '7'), TEN(a, '8'), TEN(a, '9')

const char thousandths[1000][4] = {HUNDRED('0'), HUNDRED('1'), HUNDRED('2'), HUNDRED('3'),
                                   HUNDRED('4'), HUNDRED('5'), HUNDRED('6'), HUNDRED('7'),
                                   HUNDRED('8'), HUNDRED('9')};

char *put_time_anew(char *at, struct time_digits *digits, uint64_t ns)
{
    const uint64_t millisecond_ns = 1000000;
    char *end = put_microseconds(at, ns);

    if (ns >= millisecond_ns) {
        digits->from_ns = ns - ns % millisecond_ns;
        digits->length_ns = millisecond_ns;
        digits->count = (size_t)(end - at) - strlen("123.456");
        memcpy(digits->text, at, digits->count);
    }
    return end;
}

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
        if (is_plain((char)*next)) {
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
