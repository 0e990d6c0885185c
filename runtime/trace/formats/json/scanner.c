#include "trace/formats/json/scanner.h"

#include "trace/formats/json/json_reader.h"
#include "trace/json_text/json_numbers.h"

#include <math.h>
#include <string.h>

enum {
    LIKELY_KEY_LIMIT = 128
};

bool looks_like_key(const char *at)
{
    if (*at != '"')
        return false;
    for (const char *start = at++; at - start < LIKELY_KEY_LIMIT; at++) {
        if (*at == '"')
            return *skip_space(at + 1) == ':';
        if ((unsigned char)*at < ' ' || *at == '\\')
            break;
    }
    return false;
}

size_t compact_item_length(const char *item)
{
    const char *at = item;

    for (size_t depth = 0; *at && (depth || !strchr(",]}", *at)); at++) {
        depth += *at == '[' || *at == '{';
        depth -= *at == ']' || *at == '}';
        if (*at == '"')
            for (at++; *at != '"'; at++)
                at += *at == '\\';
    }
    return (size_t)(at - item);
}

static bool is_word_character(char character)
{
    return is_digit(character) || (unsigned)(character | 0x20) - 'a' < 26 || character == '.' ||
           character == '-' || character == '+';
}

static bool is_word(const char *at, const char *end, const char *word)
{
    return (size_t)(end - at) == strlen(word) && !memcmp(at, word, strlen(word));
}

/* Python's json module writes NaN and Infinity. Tracers that use printf(), such as Bluepill, write
 * nan and inf. A number such as 1e999 is JSON, but viewers refuse it too. */
static bool is_not_finite(const char *at, const char *end)
{
    char *rest;

    return !isfinite(strtod(at, &rest)) && rest == end;
}

const char *scan_any_word(struct scanner *scanner, const char *at, struct word *word)
{
    const char *end = read_integer(at, &word->integer);

    word->kind = WORD_INTEGER;
    if (end && !is_word_character(*end))
        return end;
    for (end = at; is_word_character(*end);)
        end++;
    if (end == at)
        return scanner_fail(scanner, at, "a value is missing");
    word->integer = is_word(at, end, "true");
    if (word->integer || is_word(at, end, "false")) {
        word->kind = WORD_BOOL;
    } else if (is_word(at, end, "null") || is_finite_json_number(at, end)) {
        word->kind = WORD_OTHER;
    } else if (is_not_finite(at, end)) {
        word->kind = WORD_NOT_FINITE;
        scanner_repair(scanner, at, "a value that JSON does not have, such as NaN");
    } else {
        return scanner_fail(scanner, end, "a word that is no JSON value");
    }
    return end;
}

ALWAYS_INLINE const char *copy_word(struct scanner *scanner, const char *at, struct sink *sink)
{
    struct word word;
    const char *end = scan_word(scanner, at, &word);

    if (!end || !sink_has_room(scanner, sink, (size_t)(end - at)))
        return NULL;
    if (word.kind == WORD_NOT_FINITE)
        *sink->at++ = '"';
    memcpy(sink->at, at, CHUNK_SIZE);
    if (end - at > CHUNK_SIZE)
        memcpy(sink->at, at, (size_t)(end - at));
    sink->at += end - at;
    if (word.kind == WORD_NOT_FINITE)
        *sink->at++ = '"';
    return end;
}

/* Copies what lies before an item's value. */
static const char *open_item(struct scanner *scanner, const char *at, struct sink *sink,
                             char closing)
{
    if (closing != '}')
        return at;
    *sink->at++ = '"';
    at = scan_key(scanner, at, sink, STRING_AS_JSON);
    sink->at = mempcpy(sink->at, "\":", 2);
    return at;
}

const char *scan_value(struct scanner *scanner, const char *at, struct sink *sink)
{
    char closings[JSON_DEPTH_LIMIT + 1];
    size_t depth = 0;

    closings[0] = '\0';
    while (sink_has_room(scanner, sink, 0) &&
           (at = open_item(scanner, at, sink, closings[depth]))) {
        if (*at == '[' || *at == '{') {
            if (depth == JSON_DEPTH_LIMIT)
                return scanner_fail(scanner, at, "values nest more than 256 deep");
            closings[++depth] = *at == '[' ? ']' : '}';
            *sink->at++ = *at;
            if (*(at = skip_space(at + 1)) != closings[depth])
                continue;
        } else if (*at == '"') {
            *sink->at++ = '"';
            at = scan_string(scanner, at, sink, STRING_AS_JSON);
            *sink->at++ = '"';
        } else {
            at = copy_word(scanner, at, sink);
        }
        while (at && depth && (at = scan_separator(scanner, at, closings[depth])) &&
               *at == closings[depth]) {
            if (!sink_has_room(scanner, sink, 0))
                return NULL;
            *sink->at++ = *at++;
            depth--;
        }
        if (!at || !depth)
            return at;
        *sink->at++ = ',';
    }
    return NULL;
}
