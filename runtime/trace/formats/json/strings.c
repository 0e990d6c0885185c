/* The rare parts of strings: escapes, other scripts, and faults. Kineto, which writes PyTorch's
 * traces, prints names without escaping them. So they have control characters and bytes that are
 * not UTF-8 (pytorch issues 130622 and 136180), the backslashes of Windows paths (98432), and
 * quotes (113001). These are repaired. */
#include "base/utf8.h"
#include "trace/formats/json/scanner.h"
#include "trace/json_text/json_numbers.h"

#include <string.h>

static const char escape_letters[] = "\"\\/bfnrt", escaped[] = "\"\\/\b\f\n\r\t";

static void put_character(struct scanner *scanner, const char *at, struct sink *sink, uint32_t code,
                          enum string_style style)
{
    if (style == STRING_AS_JSON && (code < ' ' || code == '"' || code == '\\')) {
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
    sink->at = utf8_encode(sink->at, code ? code : REPLACEMENT_CHARACTER);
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

static bool is_high_surrogate(uint32_t unit)
{
    return unit >> 10 == 0xd800 >> 10;
}

static bool is_low_surrogate(uint32_t unit)
{
    return unit >> 10 == 0xdc00 >> 10;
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
        *code = 0x10000 + ((*code & 0x3ff) << 10 | (low & 0x3ff));
        return at + 12;
    }
    /* Python's json module writes one for each byte of a file name that is not UTF-8. */
    if (!utf8_can_encode(*code)) {
        scanner_repair(scanner, at, "half a surrogate pair in a string");
        *code = REPLACEMENT_CHARACTER;
    }
    return at + 6;
}

static const char *read_utf8(struct scanner *scanner, const char *at, uint32_t *code)
{
    size_t size = utf8_decode(at, code);

    if (size)
        return at + size;
    scanner_repair(scanner, at, "bytes that are not UTF-8 in a string");
    *code = REPLACEMENT_CHARACTER;
    return at + 1;
}

/* `at` is at a byte that does not simply stand for itself. Returns the end of its character. */
static const char *copy_special(struct scanner *scanner, const char *at, struct sink *sink,
                                enum string_style style)
{
    const char *end = at + 1;
    uint32_t code = (unsigned char)*at;

    if (code == '\\')
        end = read_escape(scanner, at, &code);
    else if (code == '"')
        scanner_repair(scanner, at, "an unescaped quote in a string");
    else if (code < ' ')
        scanner_repair(scanner, at, "a control character in a string");
    else if (code >= 0x80)
        end = read_utf8(scanner, at, &code);
    put_character(scanner, at, sink, code, style);
    return end;
}

const char *scan_rest_of_string(struct scanner *scanner, const char *at, struct sink *sink,
                                enum string_style style)
{
    while (sink_has_room(scanner, sink, 0)) {
        unsigned count = copy_plain_chunk(sink->at, at);

        sink->at += count;
        at += count;
        if (count == CHUNK_SIZE)
            continue;
        if (at >= scanner->end)
            return scanner_fail(scanner, at, "a string is not closed");
        if (*at == '"')
            return at + 1;
        at = copy_special(scanner, at, sink, style);
    }
    return NULL;
}

static bool starts_with(const char *at, const char *text)
{
    return !strncmp(at, text, strlen(text));
}

/* Kineto writes "pid" right after the name. The search stops at the next event, which a name that
 * was cut short must not swallow. It also stops if another key follows the first quote: then the
 * name is sound, and the fault lies elsewhere. */
static const char *find_end_of_name(struct scanner *scanner, const char *at)
{
    for (bool is_first = true; (at = memchr(at, '"', (size_t)(scanner->end - at))); at++) {
        const char *next = skip_space(at + 1), *key = *next == ',' ? skip_space(next + 1) : "";

        if (starts_with(key, "\"pid\":"))
            return at;
        if (starts_with(at, "\"ph\":") || starts_with(at, "\"name\":") ||
            (is_first && looks_like_key(key)))
            break;
        is_first &= at[-1] == '\\';
    }
    return scanner_fail(scanner, at ?: scanner->end, "a string is not closed");
}

const char *scan_unescaped_name(struct scanner *scanner, const char *at, struct sink *sink)
{
    const char *end = find_end_of_name(scanner, ++at);

    while (end && at < end && sink_has_room(scanner, sink, 0)) {
        if (at + 1 == end && *at == '\\') {
            scanner_repair(scanner, at, "an unescaped backslash in a string");
            *sink->at++ = *at++;
        } else {
            at = copy_special(scanner, at, sink, STRING_AS_TEXT);
        }
    }
    return at == end ? end + 1 : NULL;
}
