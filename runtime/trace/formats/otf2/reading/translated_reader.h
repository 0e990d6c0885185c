/* Reads a rank's translated events back. Now that each request and collective is described from its
 * start on, it can put receives into the order of their posting, and number the collectives. */
#ifndef RANKWEAVE_TRACE_FORMATS_OTF2_READING_TRANSLATED_READER_H
#define RANKWEAVE_TRACE_FORMATS_OTF2_READING_TRANSLATED_READER_H

#include "base/ordered_sets.h"
#include "trace/formats/otf2/reading/event_file.h"
#include "trace/model/reader.h"

/* What is added to a time: `offset_ns` at `at_ns`, and more by the drift from there. */
struct time_correction {
    int64_t at_ns, offset_ns;
    double drift;
};

static inline int64_t corrected_ns(const struct time_correction *correction, int64_t time_ns)
{
    return time_ns + correction->offset_ns +
           (int64_t)(correction->drift * (double)(time_ns - correction->at_ns));
}

/* Starts zeroed but for what translated_reader_init() sets. The caller sets the first group. */
struct translated_reader {
    struct reader reader;
    struct event_cursor events;
    uint64_t start;           /* of those */
    const bool *has_receives; /* by rank */
    struct time_correction correction;
    bool numbers_collectives; /* unless they have their numbers */

    struct ordered_sets posted;      /* by channel */
    ARRAY(uint64_t) counts;          /* of collectives, by communicator */
    ARRAY(uint64_t) current_numbers; /* of a collective, by thread */
};

/* It lasts as long as the worker, and has nothing to close. */
void translated_reader_init(struct translated_reader *reader);

#endif
