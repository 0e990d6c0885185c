/* UTF-8. mbrtowc() and iconv() depend on the locale or load modules, which code inside someone
 * else's process must not. */
#ifndef RANKWEAVE_BASE_UTF8_H
#define RANKWEAVE_BASE_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum {
    UTF8_CHARACTER_LIMIT = 4, /* bytes */
    REPLACEMENT_CHARACTER = 0xfffd
};

static inline bool utf8_is_continuation(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* False for surrogates, and beyond the end of Unicode. */
static inline bool utf8_can_encode(uint32_t code)
{
    return code < 0xd800 || (code >= 0xe000 && code <= 0x10ffff);
}

/* Returns the size of the character at `text`, or 0 if the bytes there are not valid UTF-8. It
 * reads no further than the first byte that does not belong, such as a NUL. */
static inline size_t utf8_decode(const char *text, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    uint32_t lead = *code = (unsigned char)*text;
    size_t size = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;

    if (lead < 0xc0 || lead >= 0xf8)
        return lead < 0x80;
    *code &= 0x7fU >> size;
    for (size_t i = 1; i < size; i++) {
        if (!utf8_is_continuation(text[i]))
            return 0;
        *code = *code << 6 | ((unsigned char)text[i] & 0x3fU);
    }
    return *code >= least[size] && utf8_can_encode(*code) ? size : 0;
}

/* As utf8_decode(), for a caller that needs only the size. */
static inline size_t utf8_character_size(const char *text)
{
    uint32_t code;

    return utf8_decode(text, &code);
}

/* Returns the end of what it wrote. A code that is no character becomes U+FFFD. */
static inline char *utf8_encode(char *at, uint32_t code)
{
    static const uint32_t leads[] = {0, 0xc0, 0xe0, 0xf0};

    if (!utf8_can_encode(code))
        code = REPLACEMENT_CHARACTER;
    int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *at++ = (char)(leads[following] | code >> 6 * following);
    while (following--)
        *at++ = (char)(0x80 | (code >> 6 * following & 0x3f));
    return at;
}

/* The length of the text once it is cut to at most `limit` bytes, between two characters. */
static inline size_t utf8_cut(const char *text, size_t limit)
{
    size_t length = strnlen(text, limit);

    while (length && limit - length < UTF8_CHARACTER_LIMIT - 1 &&
           utf8_is_continuation(text[length]))
        length--;
    return length;
}

/* Replaces, in place, each byte that is no part of a character with a question mark. */
static inline void utf8_make_valid(char *text)
{
    for (; *text; text += utf8_character_size(text))
        if (!utf8_character_size(text))
            *text = '?';
}

/* Copies as many whole characters as fit in `size` bytes together with the NUL. */
static inline void utf8_copy(char *to, size_t size, const char *text)
{
    size_t length = utf8_cut(text, size - 1);

    memcpy(to, text, length);
    to[length] = '\0';
}

#endif
