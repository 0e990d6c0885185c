#include "trace/formats/json/json_parse.h"

#include <errno.h>
#include <string.h>

enum {
    FIRST_SINK_SIZE = 32 << 10,
    EVENTS_BEFORE_HELP = 4096
};

static void add_fault(struct json_faults *faults, uint64_t offset, const char *reason)
{
    if (faults->count < JSON_FAULTS_KEPT)
        faults->first[faults->count] = (struct json_fault){offset, reason};
    faults->count++;
}

static uint64_t offset_of(const struct json_parse *parse, const char *at)
{
    return text_window_offset(&parse->window, at);
}

static void note_repair(struct json_parse *parse)
{
    if (UNLIKELY(parse->scanner.repair))
        add_fault(&parse->findings->repaired, offset_of(parse, parse->scanner.repaired_at),
                  parse->scanner.repair);
}

static void note_cut(struct json_parse *parse, const char *reason)
{
    if (!parse->findings->cut.reason)
        parse->findings->cut = (struct json_fault){offset_of(parse, parse->window.end), reason};
}

/* Moves past white space and commas; the format allows one after the last event. False at the end
 * of the text, or of the reading. */
static bool find_item(struct json_parse *parse)
{
    struct text_window *window = &parse->window;

    do {
        while (is_json_space(*window->at) || *window->at == ',')
            window->at++;
        text_window_look_ahead(window);
    } while (is_json_space(*window->at) || *window->at == ',');
    return window->at < window->end && !parse->is_stopped && !window->source.error;
}

static void skip_failure(struct json_parse *parse, bool (*skip)(struct json_parse *))
{
    struct json_fault fault = {offset_of(parse, parse->scanner.failed_at), parse->scanner.failure};

    if (skip(parse))
        add_fault(&parse->findings->skipped, fault.offset, fault.reason);
    else
        note_cut(parse, "the text ends within an event or a value");
}

static const char *scan_into_second_sink(struct json_parse *parse, const char *at)
{
    struct sink sink = json_parse_sink(parse, 1);

    at = scan_value(&parse->scanner, at, &sink);
    *sink.at = '\0';
    parse->value_size = (size_t)(sink.at - json_parse_sink(parse, 1).at);
    return at;
}

static void describe(struct json_parse *parse, char *value, size_t size)
{
    if (*value == '{' && parse->handler.description)
        parse->is_stopped = !json_hand_on_description(&parse->handler, value, size);
}

/* The array form has no other place for what is no event. */
static bool take_our_metadata(struct json_parse *parse, const char *end)
{
    const char *name = parse->parsed.event.name;
    uint64_t end_offset = offset_of(parse, end);

    if (!name || strcmp(name, "rankweave") != 0 || !parse->parsed.arguments)
        return name && !strcmp(name, "rankweave_format");
    parse->window.at = parse->parsed.arguments;
    if (json_parse_attempt(parse, scan_into_second_sink))
        describe(parse, json_parse_sink(parse, 1).at, parse->value_size);
    parse->window.at += end_offset - offset_of(parse, parse->window.at);
    return true;
}

static void hand_on(struct json_parse *parse, struct import_event *event)
{
    if (++parse->findings->events == EVENTS_BEFORE_HELP && parse->handler.spare_cores)
        parse->window.ahead = parse_ahead_new(parse->handler.spare_cores);
    if (parse->handler.event)
        parse->is_stopped = !parse->handler.event(parse->handler.context, event);
}

static bool take_early_event(struct json_parse *parse)
{
    struct text_window *window = &parse->window;
    uint64_t offset = offset_of(parse, window->at);
    struct early_event *early = parse_ahead_event_at(window->ahead, offset);

    /* Among many faults, a long event counts as one more, whoever parses it. */
    if (!early || parse->findings->scanned_in_vain > offset)
        return false;
    window->at += early->size;
    hand_on(parse, &early->event);
    return true;
}

static void read_event(struct json_parse *parse)
{
    struct text_window *window = &parse->window;
    struct parsed_event *parsed = &parse->parsed;
    const char *start = window->at;
    const char *end = *start == '{' ? json_parse_attempt_event(parse)
                                    : scanner_fail(&parse->scanner, start, "not an event");

    if (UNLIKELY(!end)) {
        skip_failure(parse, json_parse_skip_event);
        return;
    }
    start = window->at;
    window->at = end;
    if (UNLIKELY(parsed->is_empty || (parsed->event.phase == 'M' && take_our_metadata(parse, end))))
        return;
    if (UNLIKELY(parsed->flaw)) {
        add_fault(&parse->findings->skipped, offset_of(parse, start), parsed->flaw);
        return;
    }
    note_repair(parse);
    hand_on(parse, &parsed->event);
}

static void read_events(struct json_parse *parse)
{
    while (find_item(parse) && *parse->window.at != ']')
        if (!parse->window.ahead || !take_early_event(parse))
            read_event(parse);
    parse->window.at += *parse->window.at == ']';
}

/* Hands our description on, and cuts it out of the value of "metadata". */
static void split_metadata(struct json_parse *parse)
{
    static const char key[] = "\"rankweave\":";
    char *value = json_parse_sink(parse, 1).at, *end = value + parse->value_size;

    for (char *member = value + 1; *value == '{' && member < end && *member == '"';) {
        char *after = member + compact_item_length(member), following = *after;

        if (strncmp(member, key, strlen(key)) != 0) {
            member = after + 1;
            continue;
        }
        *after = '\0';
        describe(parse, member + strlen(key), (size_t)(after - member) - strlen(key));
        *after = following;
        member -= following == '}' && member[-1] == ',';
        after += following == ',';
        memmove(member, after, (size_t)(end - after) + 1);
        parse->value_size -= (size_t)(after - member);
        return;
    }
}

/* The key goes into the first sink. It stops at the bracket of the events, with no value. */
static const char *scan_member(struct json_parse *parse, const char *at)
{
    struct sink key = json_parse_sink(parse, 0);

    parse->value_size = 0;
    if (!(at = scan_key(&parse->scanner, at, &key, STRING_AS_TEXT)))
        return NULL;
    *key.at = '\0';
    if (*at == '[' && !strcmp(json_parse_sink(parse, 0).at, "traceEvents"))
        return at + 1;
    if (!(at = scan_into_second_sink(parse, at)))
        return NULL;
    at = skip_space(at);
    return *at == ',' || *at == '}' ? at : scanner_fail(&parse->scanner, at, "a comma is missing");
}

static void take_member(struct json_parse *parse)
{
    const char *key = json_parse_sink(parse, 0).at;
    size_t whole_size = parse->value_size;

    if (!strcmp(key, "metadata"))
        split_metadata(parse);
    if (parse->value_size != whole_size && parse->value_size == strlen("{}"))
        return;
    if (parse->handler.key && !parse->is_stopped && strcmp(key, "traceEvents") != 0)
        parse->is_stopped = !parse->handler.key(parse->handler.context, key,
                                                json_parse_sink(parse, 1).at, parse->value_size);
}

static void read_members(struct json_parse *parse)
{
    struct text_window *window = &parse->window;

    while (find_item(parse) && *window->at != '}') {
        const char *end = json_parse_attempt(parse, scan_member);

        if (!end) {
            skip_failure(parse, json_parse_skip_member);
            continue;
        }
        note_repair(parse);
        window->at = end;
        if (parse->value_size) {
            take_member(parse);
        } else {
            parse->has_event_list = true;
            read_events(parse);
        }
    }
    if (*window->at == '}')
        window->at++;
    else
        note_cut(parse, "the text ends before the trace is closed");
}

/* Several traces may follow each other, as after `cat`, or when two ranks append to one file. */
static void read_text(struct json_parse *parse)
{
    struct text_window *window = &parse->window;

    while (find_item(parse)) {
        if (*window->at == '[') {
            uint64_t faults = parse->findings->skipped.count;

            window->at++;
            read_events(parse);
            parse->has_event_list |=
                faults == parse->findings->skipped.count && !parse->findings->cut.reason;
        } else if (json_parse_is_at_event(parse) || !strncmp(window->at, "{\"ph\"", 5)) {
            read_events(parse);
        } else if (*window->at == '{') {
            window->at++;
            read_members(parse);
        } else {
            add_fault(&parse->findings->skipped, offset_of(parse, window->at),
                      "other text follows the trace");
            return;
        }
    }
}

static enum json_outcome read_source(struct source source, const struct json_handler *handler,
                                     struct json_findings *findings)
{
    struct json_parse parse = {.window.source = source,
                               .room = malloc(2 * (FIRST_SINK_SIZE + SINK_SLACK)),
                               .sink_size = FIRST_SINK_SIZE,
                               .handler = handler ? *handler : (struct json_handler){0},
                               .findings = findings};
    const struct source *used = &parse.window.source;

    *findings = (struct json_findings){0};
    text_window_fill(&parse.window, WINDOW_LOOKAHEAD);
    if (parse.room && !used->error)
        read_text(&parse);
    if (used->damage)
        findings->cut = (struct json_fault){offset_of(&parse, parse.window.end), used->damage};
    int error = parse.room ? used->error : ENOMEM;

    text_window_close(&parse.window);
    free(parse.room);
    if (error) {
        errno = error;
        return JSON_FAILED;
    }
    if (parse.is_stopped)
        return JSON_STOPPED;
    return parse.has_event_list || findings->events ? JSON_READ : JSON_NO_TRACE;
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
