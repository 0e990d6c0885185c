/* The state of one reading, shared by the walk over the text and the recovery from its faults. */
#ifndef RANKWEAVE_TRACE_FORMATS_JSON_READING_H
#define RANKWEAVE_TRACE_FORMATS_JSON_READING_H

#include "trace/formats/json/event_parser.h"
#include "trace/formats/json/json_reader.h"
#include "trace/formats/json/window.h"

/* Bytes that were scanned in vain. */
struct waste {
    uint64_t free, limited; /* by scans that could go any length, and by the others */
};

enum waste_kind {
    WASTE_IN_ATTEMPTS,
    WASTE_IN_DOUBT,
    WASTE_IN_LIKELY_EVENTS,
    WASTE_IN_OTHER_OBJECTS,
    WASTE_KINDS
};

struct reading {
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

static inline struct sink reading_sink(const struct reading *reading, size_t index)
{
    char *start = reading->room + index * (reading->sink_size + SINK_SLACK);

    return (struct sink){start, start + reading->sink_size};
}

/* Scans something that starts at `at`, in the manner of the scanner's functions. */
typedef const char *scan_function(struct reading *reading, const char *at);

const char *reading_scan_event(struct reading *reading, const char *at);

/* Scans at the window's start, with more text, more room and doubt of quotes as they are needed.
 * It does not move on. After NULL, the scanner names the failure. */
const char *reading_attempt(struct reading *reading, scan_function *scan);

/* Whether an event stands at the window's start, as far as the window shows. */
bool reading_is_at_event(struct reading *reading);

/* These move past something that cannot be scanned. False if the text ends in it. */
bool reading_skip_event(struct reading *reading);
bool reading_skip_member(struct reading *reading);

#endif
