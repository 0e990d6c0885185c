/* Makes an event of the text of one JSON object. */
#ifndef RANKWEAVE_TRACE_FORMATS_JSON_EVENT_PARSER_H
#define RANKWEAVE_TRACE_FORMATS_JSON_EVENT_PARSER_H

#include "trace/formats/json/scanner.h"
#include "trace/import/import.h"

struct parsed_event {
    struct import_event event;
    const char *arguments; /* where they stand in the text, or NULL */
    const char *flaw;      /* why an object that could be scanned is no event, or NULL */
    char *end_of_texts;    /* in their sink */
    bool is_empty;
};

/* Works like the scanner's functions. The event points into the two sinks. */
const char *parse_event(struct scanner *scanner, const char *at, struct sink texts,
                        struct sink details, struct parsed_event *parsed);

#endif
