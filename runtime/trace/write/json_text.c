#include "trace/write/json_text.h"

/* The eight digits of a number below 10^8, first digit in the lowest byte. All are computed at
 * once, by halving the number three times within the lanes of one word. */
static inline uint64_t eight_digits(uint32_t number)
{
    uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t hundreds = (fours * 5243 >> 19) & UINT64_C(0x0000007f0000007f);
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (twos * 103 >> 10) & UINT64_C(0x000f000f000f000f);

    return tens | (twos - tens * 10) << 8;
}

static inline char *put_digits(char *at, uint64_t digits, unsigned skipped)
{
    digits = (digits | UINT64_C(0x3030303030303030)) >> 8 * skipped;
    memcpy(at, &digits, sizeof digits);
    return at + sizeof digits - skipped;
}

static inline char *put_short(char *at, uint32_t number)
{
    uint64_t digits = eight_digits(number);

    return put_digits(at, digits, (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8);
}

char *put_unsigned(char *at, uint64_t number)
{
    const uint64_t eight = 100000000;

    if (number < eight)
        return put_short(at, (uint32_t)number);
    if (number < eight * eight) {
        at = put_short(at, (uint32_t)(number / eight));
    } else {
        at = put_short(at, (uint32_t)(number / (eight * eight)));
        at = put_digits(at, eight_digits((uint32_t)(number / eight % eight)), 0);
    }
    return put_digits(at, eight_digits((uint32_t)(number % eight)), 0);
}

char *put_integer(char *at, int64_t number)
{
    if (number >= 0)
        return put_unsigned(at, (uint64_t)number);
    *at = '-';
    return put_unsigned(at + 1, -(uint64_t)number);
}

char *put_microseconds(char *at, uint64_t ns)
{
    uint32_t rest = (uint32_t)(ns % 1000);

    at = put_unsigned(at, ns / 1000);
    at[0] = '.';
    at[1] = (char)('0' + rest / 100);
    at[2] = (char)('0' + rest / 10 % 10);
    at[3] = (char)('0' + rest % 10);
    return at + 4;
}

/* The length of the multi-byte UTF-8 character at `text`, or 0 if it is none. */
static size_t character_length(const unsigned char *text)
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
