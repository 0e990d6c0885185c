#include "trace/json/reading.h"

#include <errno.h>
#include <string.h>

enum {
    LONGEST_ESCAPE = 12,
    DOUBTS_PER_BYTE = 8
};

static void reset(struct reading *reading, bool doubts_quotes)
{
    reading->scanner = (struct scanner){.end = reading->window.end, .doubts_quotes = doubts_quotes};
}

const char *reading_scan_event(struct reading *reading, const char *at)
{
    return parse_event(&reading->scanner, at, reading_sink(reading, 0), reading_sink(reading, 1),
                       &reading->parsed);
}

static bool widen_sinks(struct reading *reading)
{
    char *room = malloc(2 * (2 * reading->sink_size + SINK_SLACK));

    if (!room) {
        reading->window.source.error = ENOMEM;
        return false;
    }
    free(reading->room);
    reading->room = room;
    reading->sink_size *= 2;
    return true;
}

static const char *scan_in_full(struct reading *reading, scan_function *scan, bool doubts_quotes)
{
    struct text_window *window = &reading->window;
    struct scanner *scanner = &reading->scanner;

    for (;;) {
        reset(reading, doubts_quotes);
        const char *end = scan(reading, window->at);

        if (LIKELY(end))
            return end;
        if (!scanner->needs_room &&
            (window->holds_end || window->end - scanner->failed_at > LONGEST_ESCAPE))
            return NULL;
        if ((scanner->needs_room ? reading->sink_size : text_window_size(window)) >=
            JSON_VALUE_LIMIT)
            return scanner_fail(scanner, window->at, "a value of more than 64 MB");
        if (!scanner->needs_room)
            text_window_fill(window, MIN(2 * text_window_size(window) + 1, JSON_VALUE_LIMIT));
        else if (!widen_sinks(reading))
            return scanner_fail(scanner, window->at, OUT_OF_MEMORY);
    }
}

const char *reading_attempt(struct reading *reading, scan_function *scan)
{
    const char *end = scan_in_full(reading, scan, false);

    if (LIKELY(end) || reading->scanner.failed_at == reading->window.at)
        return end;
    const char *failure = reading->scanner.failure;
    size_t length = (size_t)(reading->scanner.failed_at - reading->window.at);

    /* A string that never ends is followed far, and a text could be full of those. */
    if (reading->bytes_doubted_in_vain / DOUBTS_PER_BYTE >
        text_window_offset(&reading->window, reading->window.at) + WINDOW_LOOKAHEAD)
        return NULL;
    text_window_fill(&reading->window, length + WINDOW_LOOKAHEAD);
    end = scan_in_full(reading, scan, true);
    if (!end)
        reading->bytes_doubted_in_vain +=
            reading->scanner.failed_at == reading->window.at
                ? text_window_size(&reading->window)
                : (size_t)(reading->scanner.failed_at - reading->window.at);
    return end ? end : scanner_fail(&reading->scanner, reading->window.at + length, failure);
}

bool reading_is_at_event(struct reading *reading, const char *at)
{
    reset(reading, false);
    return *at == '{' && looks_like_key(skip_space(at + 1)) && reading_scan_event(reading, at) &&
           reading->parsed.event.phase;
}

/* Follows brackets and quotes as well as broken text allows. */
struct nesting {
    int64_t depth;
    bool in_string, is_escaped;
};

static void follow(struct nesting *nesting, char character)
{
    bool was_escaped = nesting->is_escaped;

    nesting->is_escaped = nesting->in_string && !was_escaped && character == '\\';
    if (character == '\n')
        nesting->in_string = false;
    else if (character == '"' && !was_escaped)
        nesting->in_string = !nesting->in_string;
    else if (!nesting->in_string)
        nesting->depth +=
            (character == '{' || character == '[') - (character == '}' || character == ']');
}

/* Whether it is one that producers write at the top level, and not within events. */
static bool is_top_level_key(const char *at)
{
    static const char *const keys[] = {
        "\"traceEvents\"",     "\"traceName\"",        "\"baseTimeNanoseconds\"",
        "\"distributedInfo\"", "\"deviceProperties\"", "\"displayTimeUnit\"",
        "\"metadata\"",        "\"otherData\""};

    for (size_t i = 0; *at == '"' && i < COUNT_OF(keys); i++)
        if (!strncmp(at, keys[i], strlen(keys[i])))
            return looks_like_key(at);
    return false;
}

static bool closes_event_list(const struct text_window *window, const char *at)
{
    at = skip_space(at + 1);
    if (*at == ',')
        return is_top_level_key(skip_space(at + 1));
    return window->holds_end && skip_space(at + (*at == '}')) == window->end;
}

bool reading_skip_event(struct reading *reading)
{
    struct text_window *window = &reading->window;
    struct nesting nesting = {0};

    for (follow(&nesting, *window->at++);; follow(&nesting, *window->at++)) {
        text_window_look_ahead(window);
        const char *at = window->at;
        bool is_outside = !nesting.depth && !nesting.in_string;

        if (at == window->end)
            return is_outside;
        if (*at == ']' && (is_outside || closes_event_list(window, at)))
            return true;
        if (*at == ',' && is_outside && *skip_space(at + 1) == '{')
            return true;
        if (*at == '{' && reading_is_at_event(reading, at))
            return true;
    }
}

bool reading_skip_member(struct reading *reading)
{
    struct text_window *window = &reading->window;
    struct nesting nesting = {0};

    for (follow(&nesting, *window->at++);; follow(&nesting, *window->at++)) {
        text_window_look_ahead(window);
        const char *at = window->at;

        if (at == window->end)
            return false;
        if (is_top_level_key(at) ||
            (!nesting.depth && !nesting.in_string && (*at == ',' || *at == '}')))
            return true;
    }
}
