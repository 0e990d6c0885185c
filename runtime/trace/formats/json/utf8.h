/* Code points to UTF-8. */
#ifndef RANKWEAVE_TRACE_FORMATS_JSON_UTF8_H
#define RANKWEAVE_TRACE_FORMATS_JSON_UTF8_H

#include <stdbool.h>
#include <stdint.h>

enum {
    REPLACEMENT_CHARACTER = 0xfffd
};

static inline bool is_high_surrogate(uint32_t unit)
{
    return unit >> 10 == 0xd800 >> 10;
}

static inline bool is_low_surrogate(uint32_t unit)
{
    return unit >> 10 == 0xdc00 >> 10;
}

static inline uint32_t join_surrogates(uint32_t high, uint32_t low)
{
    return 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff));
}

static inline char *put_utf8(char *at, uint32_t code)
{
    static const uint32_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

    *at++ = (char)(leads[following] | code >> 6 * following);
    while (following--)
        *at++ = (char)(0x80 | (code >> 6 * following & 0x3f));
    return at;
}

#endif
