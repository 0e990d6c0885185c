/* An imported event while it is sorted. */
#ifndef RANKWEAVE_TRACE_IMPORT_RECORD_H
#define RANKWEAVE_TRACE_IMPORT_RECORD_H

#include <stdbool.h>
#include <stdint.h>

/* Given times are cut to this, so that differences of them do not overflow. */
#define RECORD_TIME_LIMIT ((INT64_C(1) << 62) - 1)
/* Values of `end_ns` that place what is no slice among the slices that begin at its time. */
#define BEFORE_SLICES INT64_MAX
#define AFTER_SLICES INT64_MIN

enum record_kind {
    RECORD_SLICE, /* `tag` is the part of the flow that is bound to it, or 0 */
    RECORD_BEGIN, /* the same */
    RECORD_END,
    RECORD_INSTANT, /* from here on, `tag` is as in the model */
    RECORD_COUNTER,
    RECORD_FLOW,
    RECORD_OTHER
};

struct record {
    int64_t time_ns;
    int64_t end_ns;
    uint64_t id; /* of a flow, or on an async track */
    uint64_t ticket;
    uint32_t track;
    uint32_t site;
    __extension__ uint64_t order : 48; /* in the input */
    uint8_t tag;
    uint8_t kind : 4;
    bool is_unfinished : 1;
    bool id_is_local : 1;
    bool has_thread_time : 1;
    bool has_implicit_start : 1;
};

static inline bool record_is_metadata(const struct record *record)
{
    return record->kind == RECORD_OTHER && record->tag == 'M';
}

static inline bool record_precedes(const struct record *a, const struct record *b)
{
    if (a->time_ns != b->time_ns)
        return a->time_ns < b->time_ns;
    return a->end_ns != b->end_ns ? a->end_ns > b->end_ns : a->order < b->order;
}

/* The phases of Chrome's older async events. They pass through, with their id as a field. */
static inline bool is_legacy_async(int phase)
{
    return phase == 'S' || phase == 'T' || phase == 'p' || phase == 'F';
}

#endif
