/* The state of one pass over a text, shared by json_reader.c and the recovery from faults. */
#ifndef RANKWEAVE_TRACE_FORMATS_JSON_JSON_PARSE_H
#define RANKWEAVE_TRACE_FORMATS_JSON_JSON_PARSE_H

#include "trace/formats/json/event_parser.h"
#include "trace/formats/json/json_reader.h"
#include "trace/formats/json/window.h"

/* Bytes that were scanned in vain. */
struct waste {
    uint64_t free, limited; /* by scans that could go any length, and by the others */
};

enum waste_kind {
    WASTE_IN_ATTEMPTS,
    WASTE_IN_NAMES,
    WASTE_IN_LIKELY_EVENTS,
    WASTE_IN_OTHER_OBJECTS,
    WASTE_KINDS
};

struct json_parse {
    struct text_window window;
    struct scanner scanner;
    char *room; /* for two sinks */
    size_t sink_size;
    struct parsed_event parsed;
    size_t value_size; /* of a top-level value, which is in the second sink */
    struct waste wastes[WASTE_KINDS];
    uint64_t no_phase_until; /* as an offset */

    struct json_handler handler;
    struct json_findings *findings;
    bool has_event_list, is_stopped;
};

static inline struct sink json_parse_sink(const struct json_parse *parse, size_t index)
{
    char *start = parse->room + index * (parse->sink_size + SINK_SLACK);

    return (struct sink){start, start + parse->sink_size};
}

/* Scans something that starts at `at`, in the manner of the scanner's functions. */
typedef const char *scan_function(struct json_parse *parse, const char *at);

/* Scans at the window's start, with more text and more room as they are needed. It does
 * not move on. After NULL, the scanner names the failure. */
const char *json_parse_attempt(struct json_parse *parse, scan_function *scan);
/* The same for an event. If that fails, it tries again for a name with unescaped quotes. */
const char *json_parse_attempt_event(struct json_parse *parse);

/* Whether an event stands at the window's start, as far as the window shows. */
bool json_parse_is_at_event(struct json_parse *parse);

/* These move past something that cannot be scanned. False if the text ends in it. */
bool json_parse_skip_event(struct json_parse *parse);
bool json_parse_skip_member(struct json_parse *parse);

#endif
