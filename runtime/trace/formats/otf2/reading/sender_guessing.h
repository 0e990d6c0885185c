/* EZTrace records that a receive is posted, but not which message it takes. The sends do name their
 * receivers, though. So a wait that ends soon after a send to its rank is taken to have waited for
 * that, and is marked as uncertain. */
#ifndef RANKWEAVE_TRACE_FORMATS_OTF2_READING_SENDER_GUESSING_H
#define RANKWEAVE_TRACE_FORMATS_OTF2_READING_SENDER_GUESSING_H

#include "trace/formats/otf2/reading/time_placing.h"

/* Comes just before the end of such a wait, and keeps the place of its receive. */
static inline struct event unnamed_receive(const struct event *end, int64_t begin_ns)
{
    struct event receive =
        event_at(MAX(end->time_ns - STEP_NS, begin_ns), end->thread, EVENT_PLACEHOLDER);

    receive.flags = EVENT_UNCERTAIN;
    receive.sent_ns = begin_ns;
    return receive;
}

/* For ranks that are placed in time. */
void guess_senders(read_rank_list *ranks);

#endif
