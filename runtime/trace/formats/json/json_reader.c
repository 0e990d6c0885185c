#include "trace/formats/json/reading.h"

#include <errno.h>
#include <string.h>

enum {
    FIRST_SINK_SIZE = 32 << 10
};

static void note(struct json_faults *faults, uint64_t offset, const char *reason)
{
    if (faults->count < JSON_FAULTS_KEPT)
        faults->first[faults->count] = (struct json_fault){offset, reason};
    faults->count++;
}

static uint64_t offset_of(const struct reading *reading, const char *at)
{
    return text_window_offset(&reading->window, at);
}

static void note_repair(struct reading *reading)
{
    if (UNLIKELY(reading->scanner.repair))
        note(&reading->findings->repaired, offset_of(reading, reading->scanner.repaired_at),
             reading->scanner.repair);
}

static void note_cut(struct reading *reading, const char *reason)
{
    if (!reading->findings->cut.reason)
        reading->findings->cut =
            (struct json_fault){offset_of(reading, reading->window.end), reason};
}

/* Moves past white space and commas. False at the end of the text, or of the reading. */
static bool find_item(struct reading *reading)
{
    struct text_window *window = &reading->window;

    do {
        while (is_json_space(*window->at) || *window->at == ',')
            window->at++;
        text_window_look_ahead(window);
    } while (is_json_space(*window->at) || *window->at == ',');
    return window->at < window->end && !reading->is_stopped && !window->source.error;
}

static void skip_failure(struct reading *reading, bool (*skip)(struct reading *))
{
    struct json_fault fault = {offset_of(reading, reading->scanner.failed_at),
                               reading->scanner.failure};

    if (skip(reading))
        note(&reading->findings->skipped, fault.offset, fault.reason);
    else
        note_cut(reading, "the text ends within an event or a value");
}

static const char *scan_into_second_sink(struct reading *reading, const char *at)
{
    struct sink sink = reading_sink(reading, 1);

    at = scan_value(&reading->scanner, at, &sink);
    *sink.at = '\0';
    reading->value_size = (size_t)(sink.at - reading_sink(reading, 1).at);
    return at;
}

static void describe(struct reading *reading, char *value, size_t size)
{
    if (*value == '{' && reading->handler.description)
        reading->is_stopped = !json_hand_on_description(&reading->handler, value, size);
}

/* The array form has no other place for what is no event. */
static bool take_our_metadata(struct reading *reading, const char *end)
{
    const char *name = reading->parsed.event.name;
    uint64_t end_offset = offset_of(reading, end);

    if (!name || strcmp(name, "rankweave") != 0 || !reading->parsed.arguments)
        return name && !strcmp(name, "rankweave_format");
    reading->window.at = reading->parsed.arguments;
    if (reading_attempt(reading, scan_into_second_sink))
        describe(reading, reading_sink(reading, 1).at, reading->value_size);
    reading->window.at += end_offset - offset_of(reading, reading->window.at);
    return true;
}

static void read_event(struct reading *reading)
{
    struct text_window *window = &reading->window;
    struct parsed_event *parsed = &reading->parsed;
    const char *start = window->at;
    const char *end = *start == '{' ? reading_attempt(reading, reading_scan_event)
                                    : scanner_fail(&reading->scanner, start, "not an event");

    if (UNLIKELY(!end)) {
        skip_failure(reading, reading_skip_event);
        return;
    }
    start = window->at;
    window->at = end;
    if (UNLIKELY(parsed->is_empty ||
                 (parsed->event.phase == 'M' && take_our_metadata(reading, end))))
        return;
    if (UNLIKELY(parsed->flaw)) {
        note(&reading->findings->skipped, offset_of(reading, start), parsed->flaw);
        return;
    }
    note_repair(reading);
    reading->findings->events++;
    if (reading->handler.event)
        reading->is_stopped = !reading->handler.event(reading->handler.context, &parsed->event);
}

static void read_events(struct reading *reading)
{
    while (find_item(reading) && *reading->window.at != ']')
        read_event(reading);
    reading->window.at += *reading->window.at == ']';
}

/* Hands our description on, and cuts it out of the value of "metadata". */
static void split_metadata(struct reading *reading)
{
    static const char key[] = "\"rankweave\":";
    char *value = reading_sink(reading, 1).at, *end = value + reading->value_size;

    for (char *member = value + 1; *value == '{' && member < end && *member == '"';) {
        char *after = member + compact_item_length(member), following = *after;

        if (strncmp(member, key, strlen(key)) != 0) {
            member = after + 1;
            continue;
        }
        *after = '\0';
        describe(reading, member + strlen(key), (size_t)(after - member) - strlen(key));
        *after = following;
        member -= following == '}' && member[-1] == ',';
        after += following == ',';
        memmove(member, after, (size_t)(end - after) + 1);
        reading->value_size -= (size_t)(after - member);
        return;
    }
}

/* The key goes into the first sink. It stops at the bracket of the events, with no value. */
static const char *scan_member(struct reading *reading, const char *at)
{
    struct sink key = reading_sink(reading, 0);

    reading->value_size = 0;
    if (!(at = scan_key(&reading->scanner, at, &key, 0)))
        return NULL;
    *key.at = '\0';
    if (*at == '[' && !strcmp(reading_sink(reading, 0).at, "traceEvents"))
        return at + 1;
    if (!(at = scan_into_second_sink(reading, at)))
        return NULL;
    at = skip_space(at);
    return *at == ',' || *at == '}' ? at
                                    : scanner_fail(&reading->scanner, at, "a comma is missing");
}

static void take_member(struct reading *reading)
{
    const char *key = reading_sink(reading, 0).at;
    size_t whole_size = reading->value_size;

    if (!strcmp(key, "metadata"))
        split_metadata(reading);
    if (reading->value_size != whole_size && reading->value_size == strlen("{}"))
        return;
    if (reading->handler.key && !reading->is_stopped && strcmp(key, "traceEvents") != 0)
        reading->is_stopped = !reading->handler.key(
            reading->handler.context, key, reading_sink(reading, 1).at, reading->value_size);
}

static void read_members(struct reading *reading)
{
    struct text_window *window = &reading->window;

    while (find_item(reading) && *window->at != '}') {
        const char *end = reading_attempt(reading, scan_member);

        if (!end) {
            skip_failure(reading, reading_skip_member);
            continue;
        }
        note_repair(reading);
        window->at = end;
        if (reading->value_size) {
            take_member(reading);
        } else {
            reading->has_event_list = true;
            read_events(reading);
        }
    }
    if (*window->at == '}')
        window->at++;
    else
        note_cut(reading, "the text ends before the trace is closed");
}

/* Several traces may follow each other, as after `cat`. */
static void read_text(struct reading *reading)
{
    struct text_window *window = &reading->window;

    while (find_item(reading)) {
        if (*window->at == '[') {
            uint64_t faults = reading->findings->skipped.count;

            window->at++;
            read_events(reading);
            reading->has_event_list |=
                faults == reading->findings->skipped.count && !reading->findings->cut.reason;
        } else if (reading_is_at_event(reading) || !strncmp(window->at, "{\"ph\"", 5)) {
            read_events(reading);
        } else if (*window->at == '{') {
            window->at++;
            read_members(reading);
        } else {
            note(&reading->findings->skipped, offset_of(reading, window->at),
                 "other text follows the trace");
            return;
        }
    }
}

static enum json_outcome read_source(struct source source, const struct json_handler *handler,
                                     struct json_findings *findings)
{
    struct reading reading = {.window.source = source,
                              .room = malloc(2 * (FIRST_SINK_SIZE + SINK_SLACK)),
                              .sink_size = FIRST_SINK_SIZE,
                              .handler = handler ? *handler : (struct json_handler){0},
                              .findings = findings};
    const struct source *used = &reading.window.source;

    *findings = (struct json_findings){0};
    text_window_fill(&reading.window, WINDOW_LOOKAHEAD);
    if (reading.room && !used->error)
        read_text(&reading);
    if (used->damage)
        findings->cut = (struct json_fault){offset_of(&reading, reading.window.end), used->damage};
    int error = reading.room ? used->error : ENOMEM;

    text_window_close(&reading.window);
    free(reading.room);
    if (error) {
        errno = error;
        return JSON_FAILED;
    }
    if (reading.is_stopped)
        return JSON_STOPPED;
    return reading.has_event_list || findings->events ? JSON_READ : JSON_NO_TRACE;
}

enum json_outcome json_read_file(int fd, const struct json_handler *handler,
                                 struct json_findings *findings)
{
    if (fd >= 0)
        return read_source((struct source){.fd = fd}, handler, findings);
    *findings = (struct json_findings){0};
    errno = EBADF;
    return JSON_FAILED;
}

enum json_outcome json_read_text(const char *text, size_t size, const struct json_handler *handler,
                                 struct json_findings *findings)
{
    return read_source((struct source){.fd = -1, .memory = text, .memory_size = size}, handler,
                       findings);
}
