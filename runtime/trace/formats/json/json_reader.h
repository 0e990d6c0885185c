/* Reads a Chrome JSON trace as a stream, as it really comes: compressed, in UTF-16 with a mark,
 * unclosed, or with faults. A fault that a known producer makes is repaired; any other costs its
 * event. There is no global state. */
#ifndef RANKWEAVE_TRACE_FORMATS_JSON_JSON_READER_H
#define RANKWEAVE_TRACE_FORMATS_JSON_JSON_READER_H

#include "trace/import/import.h"
#include "trace/json_text/json_numbers.h"

/* The top-level key that gives the Unix time of a trace's time 0. */
#define TIME_BASE_KEY "baseTimeNanoseconds"

enum {
    JSON_DEPTH_LIMIT = 256,      /* of arrays and objects within one value */
    JSON_VALUE_LIMIT = 64 << 20, /* bytes of one event, or of another top-level value */
    JSON_FAULTS_KEPT = 3
};

/* Any function may be NULL, and stops the reading if it returns false. Values are valid JSON in
 * UTF-8, with no white space and a NUL after them. Nothing outlasts the call. */
struct json_handler {
    void *context;
    /* It may change the event, for example its time, before it calls import_add(). */
    bool (*event)(void *context, struct import_event *event);
    /* For import_describe(). */
    bool (*description)(void *context, const char *value, size_t size);
    /* Every top-level key but traceEvents. "metadata" comes without our description. */
    bool (*key)(void *context, const char *key, const char *value, size_t size);
    int32_t spare_cores; /* for parsing; the functions are still called in order, on one thread */
};

struct json_fault {
    uint64_t offset;    /* in the text, once it is decompressed and in UTF-8 */
    const char *reason; /* a constant, such as "a comma is missing" */
};

struct json_faults {
    uint64_t count;
    struct json_fault first[JSON_FAULTS_KEPT];
};

struct json_findings {
    uint64_t events; /* that were handed on, the repaired ones included */
    struct json_faults repaired, skipped;
    /* Its reason is NULL unless the text ends early. An array need not be closed. */
    struct json_fault cut;
    uint64_t scanned_in_vain; /* bytes; what the faults have cost */
};

enum json_outcome {
    JSON_READ, /* perhaps with faults */
    JSON_NO_TRACE,
    JSON_STOPPED, /* by the handler */
    JSON_FAILED   /* errno says why */
};

static inline bool json_is_flawless(const struct json_findings *findings)
{
    return !findings->repaired.count && !findings->skipped.count && !findings->cut.reason;
}

/* These take an object with traceEvents, an array of events, or events with nothing around them.
 * With no handler they only check. The file is read from where it stands, and may be a pipe. */
MUST_CHECK enum json_outcome json_read_file(int fd, const struct json_handler *handler,
                                            struct json_findings *findings);
MUST_CHECK enum json_outcome json_read_text(const char *text, size_t size,
                                            const struct json_handler *handler,
                                            struct json_findings *findings);

/* Takes an object in the form of a handler's values, and changes it. The top-level keys that it
 * holds go to the handler's `key`, and the rest to its `description`. False if the reading stops.
 */
MUST_CHECK bool json_hand_on_description(const struct json_handler *handler, char *text,
                                         size_t size);

#endif
