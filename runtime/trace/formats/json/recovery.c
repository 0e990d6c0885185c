#include "trace/formats/json/reading.h"

#include <errno.h>
#include <string.h>

enum {
    LONGEST_ESCAPE = 12,
    /* For each byte of the text, how many may be scanned in vain without a limit, and with one. */
    FREE_WASTE_PER_BYTE = 2,
    LIMITED_WASTE_PER_BYTE = 4,
    FIRST_WASTE = 1 << 20
};

#define NO_LIMIT SIZE_MAX

/* Recovery starts anew just after a fault, so a text whose faults each show only far ahead would be
 * scanned over and over. Once too much has been, a scan may use only half of what is left of a
 * second allowance. That keeps the time linear, and whole events are still read. */
static size_t allowed_reach(const struct reading *reading, const struct waste *waste)
{
    uint64_t offset = text_window_offset(&reading->window, reading->window.at);
    uint64_t allowance = FIRST_WASTE + LIMITED_WASTE_PER_BYTE * offset;

    if (LIKELY(waste->free <= FIRST_WASTE + FREE_WASTE_PER_BYTE * offset))
        return NO_LIMIT;
    return (size_t)MIN((allowance - MIN(waste->limited, allowance)) / 2, JSON_VALUE_LIMIT) + 1;
}

static void note_waste(struct reading *reading, struct waste *waste, size_t reach, size_t size)
{
    reading->findings->scanned_in_vain += size;
    *(reach == NO_LIMIT ? &waste->free : &waste->limited) += size;
}

/* Scans at the window's start as if the text ended after `reach` bytes. */
static const char *scan_within(struct reading *reading, scan_function *scan, size_t reach,
                               bool doubts_quotes)
{
    struct text_window *window = &reading->window;
    char hidden[WINDOW_PADDING];

    reading->scanner = (struct scanner){.end = window->at + MIN(reach, text_window_size(window)),
                                        .doubts_quotes = doubts_quotes};
    if (LIKELY(reading->scanner.end == window->end))
        return scan(reading, window->at);
    char *padding = window->text + (reading->scanner.end - window->text);

    memcpy(hidden, padding, sizeof hidden);
    memset(padding, 0, sizeof hidden);
    const char *end = scan(reading, window->at);

    memcpy(padding, hidden, sizeof hidden);
    return end;
}

/* How far the last scan has got, at most. */
static size_t length_of_failure(const struct reading *reading)
{
    const struct scanner *scanner = &reading->scanner;

    return (size_t)((scanner->needs_room ? scanner->end : scanner->failed_at) - reading->window.at);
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

/* Gets more text or more room, if the last scan failed for lack of it. */
static bool prepare_retry(struct reading *reading)
{
    struct text_window *window = &reading->window;
    struct scanner *scanner = &reading->scanner;

    if (!scanner->needs_room && scanner->end - scanner->failed_at > LONGEST_ESCAPE)
        return false;
    if (!scanner->needs_room && scanner->end < window->end)
        return scanner_fail(scanner, window->at, "a long value among too many faults");
    if (!scanner->needs_room && window->holds_end)
        return false;
    if ((scanner->needs_room ? reading->sink_size : text_window_size(window)) >= JSON_VALUE_LIMIT)
        return scanner_fail(scanner, window->at, "a value of more than 64 MB");
    if (scanner->needs_room)
        return widen_sinks(reading) || scanner_fail(scanner, window->at, OUT_OF_MEMORY);
    text_window_fill(window, MIN(2 * text_window_size(window) + 1, JSON_VALUE_LIMIT));
    return true;
}

static const char *scan_in_full(struct reading *reading, scan_function *scan, bool doubts_quotes)
{
    struct waste *waste = &reading->wastes[doubts_quotes ? WASTE_IN_DOUBT : WASTE_IN_ATTEMPTS];
    size_t reach = allowed_reach(reading, waste), length;

    do {
        const char *end = scan_within(reading, scan, reach, doubts_quotes);

        if (LIKELY(end))
            return end;
        length = length_of_failure(reading);
    } while (prepare_retry(reading));
    note_waste(reading, waste, reach, length);
    return NULL;
}

const char *reading_attempt(struct reading *reading, scan_function *scan)
{
    const char *end = scan_in_full(reading, scan, false);

    if (LIKELY(end) || reading->scanner.failed_at == reading->window.at)
        return end;
    const char *failure = reading->scanner.failure;
    size_t length = (size_t)(reading->scanner.failed_at - reading->window.at);

    text_window_fill(&reading->window, length + WINDOW_LOOKAHEAD);
    end = scan_in_full(reading, scan, true);
    return end ? end : scanner_fail(&reading->scanner, reading->window.at + length, failure);
}

static bool is_one_of(const char *at, const char *const *keys, size_t count)
{
    for (size_t i = 0; *at == '"' && i < count; i++)
        if (at[1] == keys[i][1] && !strncmp(at, keys[i], strlen(keys[i])))
            return true;
    return false;
}

/* A quick test that spares most broken text a scan. No part of the text is searched twice. */
static bool has_phase_ahead(struct reading *reading)
{
    static const char key[] = "\"ph\"";
    const struct text_window *window = &reading->window;
    uint64_t offset = text_window_offset(window, window->at);
    const char *from = window->at + (MAX(reading->no_phase_until, offset) - offset);
    size_t size = (size_t)(window->end - from);
    const char *found = size < strlen(key) ? NULL : memmem(from, size, key, strlen(key));

    reading->no_phase_until =
        text_window_offset(window, found ?: window->end - MIN(size, strlen(key) - 1));
    return found;
}

bool reading_is_at_event(struct reading *reading)
{
    static const char *const usual_keys[] = {"\"ph\"",  "\"name\"", "\"cat\"", "\"pid\"",
                                             "\"tid\"", "\"ts\"",   "\"dur\"", "\"args\""};
    const char *at = reading->window.at, *key = *at == '{' ? skip_space(at + 1) : at;

    if (key == at || !has_phase_ahead(reading) || !looks_like_key(key))
        return false;
    /* Other objects, however many, must not use up what the next event needs. */
    struct waste *waste =
        &reading->wastes[is_one_of(key, usual_keys, COUNT_OF(usual_keys)) ? WASTE_IN_LIKELY_EVENTS
                                                                          : WASTE_IN_OTHER_OBJECTS];
    size_t reach = allowed_reach(reading, waste);
    const char *end = scan_within(reading, reading_scan_event, reach, false);

    if (end && reading->parsed.event.phase)
        return true;
    note_waste(reading, waste, reach, end ? (size_t)(end - at) : length_of_failure(reading));
    return false;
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

    return is_one_of(at, keys, COUNT_OF(keys)) && looks_like_key(at);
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
        if (*at == '{' && reading_is_at_event(reading))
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
