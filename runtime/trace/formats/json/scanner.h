/* Scans JSON values in a window's text. Each function takes the position of a value and returns
 * its end, or NULL. If the text or the sink proves too short, the caller starts over with more. */
#ifndef RANKWEAVE_TRACE_FORMATS_JSON_SCANNER_H
#define RANKWEAVE_TRACE_FORMATS_JSON_SCANNER_H

#include "trace/json_text/json_numbers.h"
#include "trace/json_text/plain_chunk.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    SINK_SLACK = 64 /* may be written past a sink's limit, between two checks */
};

struct sink {
    char *at;
    const char *limit;
};

struct scanner {
    const char *end;
    bool takes_unescaped_name; /* for a second attempt at an event; see scan_unescaped_name() */

    bool needs_room;
    const char *failure, *failed_at;
    const char *repair, *repaired_at; /* the first one */
};

enum string_style {
    STRING_AS_TEXT,
    STRING_AS_JSON /* stays escaped */
};

enum word_kind {
    WORD_INTEGER, /* that fits int64_t */
    WORD_BOOL,
    WORD_OTHER,     /* null, or another number */
    WORD_NOT_FINITE /* NaN, infinity, or too large for a double; it is taken for a string */
};

/* A value that is no string, array or object. */
struct word {
    enum word_kind kind;
    int64_t integer;
};

static inline const char *scanner_fail(struct scanner *scanner, const char *at, const char *reason)
{
    scanner->failure = reason;
    scanner->failed_at = at;
    return NULL;
}

static inline void scanner_repair(struct scanner *scanner, const char *at, const char *reason)
{
    if (!scanner->repair) {
        scanner->repair = reason;
        scanner->repaired_at = at;
    }
}

static inline bool sink_has_room(struct scanner *scanner, const struct sink *sink, size_t size)
{
    if (LIKELY(sink->limit - sink->at >= (ptrdiff_t)size))
        return true;
    scanner->needs_room = true;
    return false;
}

ALWAYS_INLINE bool is_json_space(char character)
{
    return (unsigned char)character <= ' ' &&
           (character == ' ' || character == '\n' || character == '\r' || character == '\t');
}

ALWAYS_INLINE const char *skip_space(const char *at)
{
    at += *at == ' ';
    while (UNLIKELY((unsigned char)*at <= ' ') &&
           (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
        at++;
    return at;
}

/* `at` is within the string. */
const char *scan_rest_of_string(struct scanner *scanner, const char *at, struct sink *sink,
                                enum string_style style);

/* Writes valid UTF-8 with no NUL in or after it, and no quotes around it. */
ALWAYS_INLINE const char *scan_string(struct scanner *scanner, const char *at, struct sink *sink,
                                      enum string_style style)
{
    char *to = sink->at;
    unsigned count = CHUNK_SIZE;

    for (at++; count == CHUNK_SIZE && to <= sink->limit; at += count, to += count)
        count = copy_plain_chunk(to, at);
    sink->at = to;
    if (LIKELY(*at == '"' && to <= sink->limit))
        return at + 1;
    return scan_rest_of_string(scanner, at, sink, style);
}

/* Like scan_string(), for an event's name in which Kineto has not escaped the quotes. */
const char *scan_unescaped_name(struct scanner *scanner, const char *at, struct sink *sink);

/* Returns the position of the key's value. */
ALWAYS_INLINE const char *scan_key(struct scanner *scanner, const char *at, struct sink *sink,
                                   enum string_style style)
{
    if (UNLIKELY(*at != '"'))
        return scanner_fail(scanner, at, "a key is missing");
    if (UNLIKELY(!(at = scan_string(scanner, at, sink, style))))
        return NULL;
    if (UNLIKELY(*at != ':') && *(at = skip_space(at)) != ':')
        return scanner_fail(scanner, at, "a colon is missing");
    return skip_space(at + 1);
}

/* After a value: returns the position of the next item, or of `closing`. */
ALWAYS_INLINE const char *scan_separator(struct scanner *scanner, const char *at, char closing)
{
    if (*at != ',' && *(at = skip_space(at)) != ',')
        return *at == closing ? at : scanner_fail(scanner, at, "a comma is missing");
    at = skip_space(at + 1);
    if (UNLIKELY(*at == closing))
        return scanner_fail(scanner, at, "a comma with nothing after it");
    return at;
}

/* Serves the next. */
const char *scan_any_word(struct scanner *scanner, const char *at, struct word *word);

ALWAYS_INLINE const char *scan_word(struct scanner *scanner, const char *at, struct word *word)
{
    const char *end = read_integer(at, &word->integer);

    word->kind = WORD_INTEGER;
    return LIKELY(end && (*end == ',' || *end == ']' || *end == '}' || *end == '\n'))
               ? end
               : scan_any_word(scanner, at, word);
}

/* Writes any value as valid JSON with no white space. */
const char *scan_value(struct scanner *scanner, const char *at, struct sink *sink);

/* In what scan_value() wrote: the length of an item or a member, up to its comma or bracket. */
size_t compact_item_length(const char *item);

/* Whether a key and its colon stand here. */
bool looks_like_key(const char *at);

#endif
