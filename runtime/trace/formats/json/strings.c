/* The rare parts of strings: escapes, other scripts, and faults. */
#include "trace/formats/json/scanner.h"
#include "trace/formats/json/utf8.h"
#include "trace/json_text/json_numbers.h"

#include <string.h>

static const char escape_letters[] = "\"\\/bfnrt", escaped[] = "\"\\/\b\f\n\r\t";

static void put_character(struct scanner *scanner, const char *at, struct sink *sink, uint32_t code,
                          unsigned style)
{
    if (style & STRING_AS_JSON && (code < ' ' || code == '"' || code == '\\')) {
        const char *known = code ? strchr(escaped, (int)code) : NULL;

        *sink->at++ = '\\';
        if (known) {
            *sink->at++ = escape_letters[known - escaped];
        } else {
            sink->at = mempcpy(sink->at, code < 16 ? "u000" : "u001", 4);
            *sink->at++ = "0123456789abcdef"[code % 16];
        }
        return;
    }
    if (!code)
        scanner_repair(scanner, at, "a NUL in a string");
    sink->at = put_utf8(sink->at, code ? code : REPLACEMENT_CHARACTER);
}

static bool read_unit(const char *at, uint32_t *unit)
{
    *unit = 0;
    if (at[0] != '\\' || at[1] != 'u')
        return false;
    for (int i = 2; i < 6; i++) {
        if (hex_digit(at[i]) < 0)
            return false;
        *unit = *unit << 4 | (uint32_t)hex_digit(at[i]);
    }
    return true;
}

static const char *read_escape(struct scanner *scanner, const char *at, uint32_t *code)
{
    const char *letter = at[1] ? strchr(escape_letters, at[1]) : NULL;
    uint32_t low;

    if (letter) {
        *code = (uint32_t)escaped[letter - escape_letters];
        return at + 2;
    }
    if (!read_unit(at, code)) {
        scanner_repair(scanner, at, "an unescaped backslash in a string");
        *code = '\\';
        return at + 1;
    }
    if (is_high_surrogate(*code) && read_unit(at + 6, &low) && is_low_surrogate(low)) {
        *code = join_surrogates(*code, low);
        return at + 12;
    }
    if (is_high_surrogate(*code) || is_low_surrogate(*code)) {
        scanner_repair(scanner, at, "half a surrogate pair in a string");
        *code = REPLACEMENT_CHARACTER;
    }
    return at + 6;
}

static const char *read_utf8(struct scanner *scanner, const char *at, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    unsigned lead = (unsigned char)*at, length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2, i = 1;

    for (*code = lead & 0x7fU >> length; i < length && (at[i] & 0xc0) == 0x80; i++)
        *code = *code << 6 | ((unsigned char)at[i] & 0x3fU);
    if (lead >= 0xc0 && lead < 0xf8 && i == length && *code >= least[length] && *code <= 0x10ffff &&
        !is_high_surrogate(*code) && !is_low_surrogate(*code))
        return at + length;
    scanner_repair(scanner, at, "bytes that are not UTF-8 in a string");
    *code = REPLACEMENT_CHARACTER;
    return at + 1;
}

/* Whether the text after a quote goes on as it would if the string ended there. */
static bool fits_after_string(const struct scanner *scanner, const char *at, unsigned style)
{
    bool in_array = style & STRING_IN_ARRAY;

    at = skip_space(at);
    if (*at == ',') {
        at = skip_space(at + 1);
        return in_array ? *at && strchr("\"[{-0123456789", *at) : looks_like_key(at);
    }
    if (*at != (in_array ? ']' : '}'))
        return false;
    at = skip_space(at + 1);
    return at >= scanner->end || *at == ',' || *at == '}' || *at == ']' || *at == '{';
}

/* Whether the quote is the first of an object, which shows that the string was never closed. */
static bool opens_object(const char *quote)
{
    const char *before = quote;

    while (is_json_space(before[-1])) /* at the latest, the string's own quote stops this */
        before--;
    return before[-1] == '{' && looks_like_key(quote);
}

const char *scan_rest_of_string(struct scanner *scanner, const char *at, struct sink *sink,
                                unsigned style)
{
    bool doubts = scanner->doubts_quotes && !(style & STRING_IS_KEY);

    while (sink_has_room(scanner, sink, 0)) {
        unsigned count = copy_plain_chunk(sink->at, at);

        sink->at += count;
        at += count;
        if (count == CHUNK_SIZE)
            continue;
        const char *start = at;
        uint32_t code = (unsigned char)*at;

        if (at >= scanner->end)
            return scanner_fail(scanner, at, "a string is not closed");
        if (code == '"') {
            if (!doubts || fits_after_string(scanner, at + 1, style))
                return at + 1;
            if (opens_object(at))
                return scanner_fail(scanner, at, "a string is not closed");
            scanner_repair(scanner, at++, "an unescaped quote in a string");
        } else if (code == '\\' && doubts && at[1] == '"' &&
                   fits_after_string(scanner, at + 2, style)) {
            scanner_repair(scanner, at++, "an unescaped backslash in a string");
        } else if (code == '\\') {
            at = read_escape(scanner, at, &code);
        } else if (code < ' ') {
            scanner_repair(scanner, at++, "a control character in a string");
        } else {
            at = read_utf8(scanner, at, &code);
        }
        put_character(scanner, start, sink, code, style);
    }
    return NULL;
}
