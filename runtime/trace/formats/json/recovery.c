#include "trace/formats/json/json_parse.h"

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
static size_t allowed_reach(const struct json_parse *parse, const struct waste *waste)
{
    uint64_t offset = text_window_offset(&parse->window, parse->window.at);
    uint64_t allowance = FIRST_WASTE + LIMITED_WASTE_PER_BYTE * offset;

    if (LIKELY(waste->free <= FIRST_WASTE + FREE_WASTE_PER_BYTE * offset))
        return NO_LIMIT;
    return (size_t)MIN((allowance - MIN(waste->limited, allowance)) / 2, JSON_VALUE_LIMIT) + 1;
}

static void note_waste(struct json_parse *parse, struct waste *waste, size_t reach, size_t size)
{
    parse->findings->scanned_in_vain += size;
    *(reach == NO_LIMIT ? &waste->free : &waste->limited) += size;
}

/* Scans at the window's start as if the text ended after `reach` bytes. */
static const char *scan_within(struct json_parse *parse, scan_function *scan, size_t reach,
                               bool takes_unescaped_name)
{
    struct text_window *window = &parse->window;
    char hidden[WINDOW_PADDING];

    parse->scanner = (struct scanner){.end = window->at + MIN(reach, text_window_size(window)),
                                      .takes_unescaped_name = takes_unescaped_name};
    if (LIKELY(parse->scanner.end == window->end))
        return scan(parse, window->at);
    char *padding = window->text + (parse->scanner.end - window->text);

    memcpy(hidden, padding, sizeof hidden);
    memset(padding, 0, sizeof hidden);
    const char *end = scan(parse, window->at);

    memcpy(padding, hidden, sizeof hidden);
    return end;
}

/* How far the last scan has got, at most. */
static size_t length_of_failure(const struct json_parse *parse)
{
    const struct scanner *scanner = &parse->scanner;

    return (size_t)((scanner->needs_room ? scanner->end : scanner->failed_at) - parse->window.at);
}

static const char *scan_event(struct json_parse *parse, const char *at)
{
    return parse_event(&parse->scanner, at, json_parse_sink(parse, 0), json_parse_sink(parse, 1),
                       &parse->parsed);
}

static bool widen_sinks(struct json_parse *parse)
{
    char *room = malloc(2 * (2 * parse->sink_size + SINK_SLACK));

    if (!room) {
        parse->window.source.error = ENOMEM;
        return false;
    }
    free(parse->room);
    parse->room = room;
    parse->sink_size *= 2;
    return true;
}

/* Gets more text or more room, if the last scan failed for lack of it. */
static bool prepare_retry(struct json_parse *parse)
{
    struct text_window *window = &parse->window;
    struct scanner *scanner = &parse->scanner;

    if (!scanner->needs_room && scanner->end - scanner->failed_at > LONGEST_ESCAPE)
        return false;
    if (!scanner->needs_room && scanner->end < window->end)
        return scanner_fail(scanner, window->at, "a long value among too many faults");
    if (!scanner->needs_room && window->holds_end)
        return false;
    if ((scanner->needs_room ? parse->sink_size : text_window_size(window)) >= JSON_VALUE_LIMIT)
        return scanner_fail(scanner, window->at, "a value of more than 64 MB");
    if (scanner->needs_room)
        return widen_sinks(parse) || scanner_fail(scanner, window->at, OUT_OF_MEMORY);
    text_window_fill(window, MIN(2 * text_window_size(window) + 1, JSON_VALUE_LIMIT));
    return true;
}

static const char *scan_in_full(struct json_parse *parse, scan_function *scan,
                                bool takes_unescaped_name)
{
    struct waste *waste = &parse->wastes[takes_unescaped_name ? WASTE_IN_NAMES : WASTE_IN_ATTEMPTS];
    size_t reach = allowed_reach(parse, waste), length;

    do {
        const char *end = scan_within(parse, scan, reach, takes_unescaped_name);

        if (LIKELY(end))
            return end;
        length = length_of_failure(parse);
    } while (prepare_retry(parse));
    note_waste(parse, waste, reach, length);
    return NULL;
}

const char *json_parse_attempt(struct json_parse *parse, scan_function *scan)
{
    return scan_in_full(parse, scan, false);
}

const char *json_parse_attempt_event(struct json_parse *parse)
{
    const char *end = scan_in_full(parse, scan_event, false);

    if (LIKELY(end) || parse->scanner.failed_at == parse->window.at)
        return end;
    const char *failure = parse->scanner.failure;
    size_t length = (size_t)(parse->scanner.failed_at - parse->window.at);

    text_window_fill(&parse->window, length + WINDOW_LOOKAHEAD);
    end = scan_in_full(parse, scan_event, true);
    return end ? end : scanner_fail(&parse->scanner, parse->window.at + length, failure);
}

static bool is_one_of(const char *at, const char *const *keys, size_t count)
{
    for (size_t i = 0; *at == '"' && i < count; i++)
        if (at[1] == keys[i][1] && !strncmp(at, keys[i], strlen(keys[i])))
            return true;
    return false;
}

/* A quick test that spares most broken text a scan. No part of the text is searched twice. */
static bool has_phase_ahead(struct json_parse *parse)
{
    static const char key[] = "\"ph\"";
    const struct text_window *window = &parse->window;
    uint64_t offset = text_window_offset(window, window->at);
    const char *from = window->at + (MAX(parse->no_phase_until, offset) - offset);
    size_t size = (size_t)(window->end - from);
    const char *found = size < strlen(key) ? NULL : memmem(from, size, key, strlen(key));

    parse->no_phase_until =
        text_window_offset(window, found ?: window->end - MIN(size, strlen(key) - 1));
    return found;
}

bool json_parse_is_at_event(struct json_parse *parse)
{
    static const char *const usual_keys[] = {"\"ph\"",  "\"name\"", "\"cat\"", "\"pid\"",
                                             "\"tid\"", "\"ts\"",   "\"dur\"", "\"args\""};
    const char *at = parse->window.at, *key = *at == '{' ? skip_space(at + 1) : at;

    if (key == at || !has_phase_ahead(parse) || !looks_like_key(key))
        return false;
    /* Other objects, however many, must not use up what the next event needs. */
    struct waste *waste =
        &parse->wastes[is_one_of(key, usual_keys, COUNT_OF(usual_keys)) ? WASTE_IN_LIKELY_EVENTS
                                                                        : WASTE_IN_OTHER_OBJECTS];
    size_t reach = allowed_reach(parse, waste);
    const char *end = scan_within(parse, scan_event, reach, false);

    if (end && parse->parsed.event.phase)
        return true;
    note_waste(parse, waste, reach, end ? (size_t)(end - at) : length_of_failure(parse));
    return false;
}

/* Follows brackets and quotes as well as broken text allows. */
struct brackets {
    int64_t depth;
    bool in_string, is_escaped;
};

static void follow(struct brackets *brackets, char character)
{
    bool was_escaped = brackets->is_escaped;

    brackets->is_escaped = brackets->in_string && !was_escaped && character == '\\';
    if (character == '\n')
        brackets->in_string = false;
    else if (character == '"' && !was_escaped)
        brackets->in_string = !brackets->in_string;
    else if (!brackets->in_string)
        brackets->depth +=
            (character == '{' || character == '[') - (character == '}' || character == ']');
}

/* Skipping broken text stops at these keys, which Kineto and Chrome write only at the top level. So
 * a stray quote costs neither the events that follow, nor the rank and the time base. */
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

bool json_parse_skip_event(struct json_parse *parse)
{
    struct text_window *window = &parse->window;
    struct brackets brackets = {0};

    for (follow(&brackets, *window->at++);; follow(&brackets, *window->at++)) {
        text_window_look_ahead(window);
        const char *at = window->at;
        bool is_outside = !brackets.depth && !brackets.in_string;

        if (at == window->end)
            return is_outside;
        if (*at == ']' && (is_outside || closes_event_list(window, at)))
            return true;
        if (*at == ',' && is_outside && *skip_space(at + 1) == '{')
            return true;
        if (*at == '{' && json_parse_is_at_event(parse))
            return true;
    }
}

bool json_parse_skip_member(struct json_parse *parse)
{
    struct text_window *window = &parse->window;
    struct brackets brackets = {0};

    for (follow(&brackets, *window->at++);; follow(&brackets, *window->at++)) {
        text_window_look_ahead(window);
        const char *at = window->at;

        if (at == window->end)
            return false;
        if (is_top_level_key(at) ||
            (!brackets.depth && !brackets.in_string && (*at == ',' || *at == '}')))
            return true;
    }
}
