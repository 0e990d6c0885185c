#include "trace/formats/json/event_parser.h"

#include "trace/json_text/json_numbers.h"
#include "trace/json_text/time_fields.h"

#include <string.h>

/* From FIELD_DUR on, they mean something only in some phases, and pass through in the others. */
enum field {
    FIELD_UNKNOWN,
    FIELD_PH,
    FIELD_NAME,
    FIELD_CAT,
    FIELD_PID,
    FIELD_TID,
    FIELD_TS,
    FIELD_ARGS,
    FIELD_DUR,
    FIELD_ID,
    FIELD_ID2,
    FIELD_S,
    FIELD_BP,
    FIELD_BIND_ID,
    FIELD_FLOW_IN,
    FIELD_FLOW_OUT,
    FIELD_COUNT
};

static const char field_keys[FIELD_COUNT][12] = {
    "",    "ph", "name", "cat", "pid", "tid",     "ts",      "args",
    "dur", "id", "id2",  "s",   "bp",  "bind_id", "flow_in", "flow_out"};

struct parser {
    struct scanner *scanner;
    struct sink texts, details;
    struct exact_time time, duration;
    bool has_time, has_duration;
    unsigned waiting;    /* a bit for each field whose value is still to be used */
    const char **values; /* by field; set only for those that wait */
};

ALWAYS_INLINE enum field find_field(const char *key, size_t length)
{
#pragma GCC unroll 16
    for (enum field field = FIELD_PH; field < FIELD_COUNT; field++)
        if (length == strlen(field_keys[field]) &&
            !memcmp(key, field_keys[field], strlen(field_keys[field])))
            return field;
    return FIELD_UNKNOWN;
}

/* The sink holds a byte for the type, at `type`, and the key. */
ALWAYS_INLINE const char *pack_value(struct parser *parser, const char *at, char *type,
                                     unsigned field_bit)
{
    struct sink *sink = &parser->details;
    struct word word = {WORD_OTHER, 0};
    enum detail_type kind = DETAIL_JSON;
    const char *end = at;

    *sink->at++ = '\0';
    if (*at != '"' && *at != '[' && *at != '{' && !(end = scan_word(parser->scanner, at, &word)))
        return NULL;
    if (word.kind == WORD_INTEGER || word.kind == WORD_BOOL) {
        *type = (char)((word.kind == WORD_BOOL ? DETAIL_BOOL : DETAIL_INTEGER) | field_bit);
        if (word.kind == WORD_BOOL)
            *sink->at++ = (char)word.integer;
        else
            sink->at = mempcpy(sink->at, &word.integer, sizeof word.integer);
        return end;
    }
    if (*at == '"') {
        kind = DETAIL_STRING;
        end = scan_string(parser->scanner, at, sink, STRING_AS_TEXT);
    } else if (word.kind == WORD_NOT_FINITE) {
        if (!sink_has_room(parser->scanner, sink, (size_t)(end - at)))
            return NULL;
        kind = DETAIL_STRING;
        sink->at = mempcpy(sink->at, at, (size_t)(end - at));
    } else {
        end = scan_value(parser->scanner, at, sink);
    }
    *type = (char)(kind | field_bit);
    *sink->at++ = '\0';
    return end;
}

static const char *pack_field(struct parser *parser, const char *at, enum field field,
                              unsigned field_bit)
{
    char *type = parser->details.at;

    if (!sink_has_room(parser->scanner, &parser->details, sizeof field_keys[0]))
        return NULL;
    parser->details.at = stpcpy(type + 1, field_keys[field]);
    return pack_value(parser, at, type, field_bit);
}

static const char *parse_arguments(struct parser *parser, const char *at)
{
    if (!strncmp(at, "null", 4))
        return at + 4;
    if (*at != '{')
        return pack_field(parser, at, FIELD_ARGS, 0);
    for (at = skip_space(at + 1); *at != '}';) {
        char *type = parser->details.at++;

        if (!(at = scan_key(parser->scanner, at, &parser->details, STRING_AS_TEXT)) ||
            !(at = pack_value(parser, at, type, 0)) ||
            !(at = scan_separator(parser->scanner, at, '}')))
            return NULL;
    }
    return at + 1;
}

/* Any value will do as a text. For null it is NULL. */
ALWAYS_INLINE const char *parse_text(struct parser *parser, const char *at, const char **text)
{
    bool is_string = *at == '"';

    *text = parser->texts.at;
    at = is_string ? scan_string(parser->scanner, at, &parser->texts, STRING_AS_TEXT)
                   : scan_value(parser->scanner, at, &parser->texts);
    *parser->texts.at++ = '\0';
    if (!is_string && !strcmp(*text, "null"))
        *text = NULL;
    return at;
}

static const char *parse_unescaped_name(struct parser *parser, const char *at, const char **name)
{
    *name = parser->texts.at;
    at = scan_unescaped_name(parser->scanner, at, &parser->texts);
    *parser->texts.at++ = '\0';
    return at;
}

/* 12, "12" and 12.0 are one id. */
ALWAYS_INLINE const char *parse_id(struct parser *parser, const char *at, struct import_id *id)
{
    const char *end = read_integer(at, &id->number), *rest;

    id->text = NULL;
    if (LIKELY(end && (*end == ',' || *end == '}' || is_json_space(*end))))
        return end;
    end = parse_text(parser, at, &id->text);
    rest = end && id->text ? read_integer(id->text, &id->number) : NULL;
    if (rest && *rest == '.' && *at != '"')
        rest += 1 + strspn(rest + 1, "0");
    if (rest && !*rest)
        id->text = NULL;
    else
        id->number = 0;
    return end;
}

static void parse_link_id(struct parser *parser, const char *at, struct import_event *event)
{
    struct import_id *id = &event->id;
    uint64_t number = 0;
    size_t length = 2;

    event->has_id = strncmp(at, "null", 4) != 0 && parse_id(parser, at, id);
    if (!event->has_id || !id->text || id->text[0] != '0' || (id->text[1] | 0x20) != 'x')
        return;
    for (; hex_digit(id->text[length]) >= 0 && !(number >> 60); length++)
        number = number << 4 | (uint64_t)hex_digit(id->text[length]);
    if (length > 2 && !id->text[length])
        *id = (struct import_id){(int64_t)number, NULL};
}

ALWAYS_INLINE const char *parse_time(struct parser *parser, const char *at, struct exact_time *time,
                                     bool *is_valid)
{
    const char *end = read_plain_microseconds(at, time), *text;

    if (LIKELY(*is_valid = end && (*end == ',' || *end == '}' || is_json_space(*end))))
        return end;
    end = parse_text(parser, at, &text);
    text = end && text ? read_microseconds(skip_space(text), time) : NULL;
    *is_valid = text && !*skip_space(text);
    return end;
}

ALWAYS_INLINE const char *parse_member(struct parser *parser, const char *at,
                                       struct parsed_event *parsed)
{
    struct import_event *event = &parsed->event;
    char *type = parser->details.at++;
    const char *text;

    if (!(at = scan_key(parser->scanner, at, &parser->details, STRING_AS_TEXT)))
        return NULL;
    enum field field = find_field(type + 1, (size_t)(parser->details.at - type - 1));
    if (field == FIELD_UNKNOWN) {
        event->has_thread_time |= parser->details.at - type == sizeof THREAD_TIME_KEY &&
                                  !memcmp(type + 1, THREAD_TIME_KEY, strlen(THREAD_TIME_KEY));
        return pack_value(parser, at, type, DETAIL_FIELD_BIT);
    }
    parser->details.at = type;
    parser->values[field] = at;
    parser->waiting |= field >= FIELD_DUR ? 1U << field : 0;
    switch (field) {
    case FIELD_PH:
        if (LIKELY(at[0] == '"' && at[1] >= 'A' && at[1] != '\\' && at[1] < 0x7f && at[2] == '"')) {
            event->phase = at[1];
            return at + 3;
        }
        at = parse_text(parser, at, &text);
        event->phase = (char)(at && text && *text && !text[1] ? *text : 0);
        return at;
    case FIELD_NAME:
        if (UNLIKELY(parser->scanner->takes_unescaped_name) && *at == '"')
            return parse_unescaped_name(parser, at, &event->name);
        return parse_text(parser, at, &event->name);
    case FIELD_CAT:
        return parse_text(parser, at, &event->category);
    case FIELD_PID:
        return parse_id(parser, at, &event->pid);
    case FIELD_TID:
        return parse_id(parser, at, &event->tid);
    case FIELD_TS:
        return parse_time(parser, at, &parser->time, &parser->has_time);
    case FIELD_DUR:
        return parse_time(parser, at, &parser->duration, &parser->has_duration);
    case FIELD_ARGS:
        parsed->arguments = at;
        return parse_arguments(parser, at);
    default:
        return parse_text(parser, at, &text);
    }
}

/* The value of a field that waits, or NULL. It then waits no more. */
static const char *take(struct parser *parser, enum field field)
{
    const char *value = parser->waiting & 1U << field ? parser->values[field] : NULL;

    parser->waiting &= ~(1U << field);
    return value;
}

static const char *take_text(struct parser *parser, enum field field)
{
    const char *at = take(parser, field), *text = NULL;

    return at && parse_text(parser, at, &text) && text ? text : "";
}

static bool take_flag(struct parser *parser, enum field field)
{
    const char *text = take_text(parser, field);

    return !strcmp(text, "true") || !strcmp(text, "1");
}

static void take_id(struct parser *parser, struct import_event *event)
{
    const char *id = take(parser, FIELD_ID), *scoped = take(parser, FIELD_ID2);

    if (scoped && *scoped == '{' && *(scoped = skip_space(scoped + 1)) == '"') {
        event->id_is_local = strncmp(scoped, "\"local\"", strlen("\"local\"")) == 0;
        id = scan_key(parser->scanner, scoped, &parser->texts, STRING_AS_TEXT);
    }
    if (id)
        parse_link_id(parser, id, event);
}

static void take_binding(struct parser *parser, struct import_event *event)
{
    if (!(parser->waiting & 1U << FIELD_BIND_ID))
        return;
    parse_link_id(parser, take(parser, FIELD_BIND_ID), event);
    event->flows_in = take_flag(parser, FIELD_FLOW_IN);
    event->flows_out = take_flag(parser, FIELD_FLOW_OUT);
}

static void take_fields_of_phase(struct parser *parser, struct import_event *event,
                                 const char *start)
{
    switch (event->phase) {
    case 'X':
        take(parser, FIELD_DUR);
        if (parser->has_duration)
            event->duration_ns = rounded_sum_ns(parser->time, parser->duration) - event->time_ns;
        else
            scanner_repair(parser->scanner, start, "a slice without a usable \"dur\"");
        take_binding(parser, event);
        break;
    case 'B':
        take_binding(parser, event);
        take(parser, FIELD_DUR);
        break;
    case 'E':
        take(parser, FIELD_DUR);
        break;
    case 'i':
    case 'I':
        event->scope = *take_text(parser, FIELD_S);
        event->scope = (char)(strchr("tpg", event->scope) ? event->scope : 0);
        break;
    case 's':
    case 't':
    case 'f':
        event->binds_to_enclosing = *take_text(parser, FIELD_BP) == 'e' && event->phase == 'f';
        take_id(parser, event);
        break;
    case 'b':
    case 'n':
    case 'e':
    case 'S':
    case 'T':
    case 'p':
    case 'F':
        take_id(parser, event);
        break;
    default:
        break;
    }
    for (enum field field = FIELD_DUR; parser->waiting; field++)
        if (parser->waiting & 1U << field)
            pack_field(parser, take(parser, field), field, DETAIL_FIELD_BIT);
}

const char *parse_event(struct scanner *scanner, const char *at, struct sink texts,
                        struct sink details, struct parsed_event *parsed)
{
    struct details *packed = (struct details *)details.at;
    static const struct parsed_event blank; /* copying it is quicker than GCC's way to clear */
    const char *values[FIELD_COUNT];
    struct parser parser = {
        scanner, texts, {(char *)packed->bytes, details.limit}, .values = values};
    const char *start = at;

    at = skip_space(at + 1);
    *parsed = blank;
    parsed->is_empty = *at == '}';
    while (*at != '}')
        if (!(at = parse_member(&parser, at, parsed)) || !(at = scan_separator(scanner, at, '}')))
            return NULL;
    if (parser.has_time)
        parsed->event.time_ns = rounded_sum_ns(parser.time, (struct exact_time){0, 0});
    take_fields_of_phase(&parser, &parsed->event, start);
    if (scanner->needs_room)
        return NULL;
    parsed->end_of_texts = parser.texts.at;
    packed->size = (uint32_t)(parser.details.at - (char *)packed->bytes);
    parsed->event.details = packed->size ? packed : NULL;
    if (!parsed->event.phase)
        parsed->flaw = "an event without a usable \"ph\"";
    else if (!parser.has_time && parsed->event.phase != 'M')
        parsed->flaw = "an event without a usable \"ts\"";
    else if (packed->size > DETAILS_SIZE_LIMIT)
        parsed->flaw = "an event with more than 8 MB of arguments";
    return at + 1;
}
