/* Applies a selection to one rank's final events. Slices that reach out of the range are clipped to
 * it, and an arrow is kept only with both of its ends.
 *
 * A clipped call keeps its arguments and its requests, and what it does outside the range moves to
 * the cut. A message that it receives, but that is sent after the range, becomes an EVENT_PARTNER:
 * the call was still waiting for that rank. Where the range ends in a run of polls, the call that
 * ends the run counts as clipped, since only it tells what the polls were for. */
#ifndef RANKWEAVE_TRACE_PIPELINE_CUTTER_H
#define RANKWEAVE_TRACE_PIPELINE_CUTTER_H

#include "trace/pipeline/selection.h"

typedef ARRAY(struct event) cut_events;

struct cutter {
    const struct selection *selection;
    const struct process *process;
    int64_t from_ns, to_ns, slack_ns;
    int64_t all_entered_ns; /* once an event is this late, no earlier one than `from_ns` follows */
    bool shows_messages;
    bool *shows_site;
    size_t site_count;
    ARRAY(struct cut_thread) threads;
    int64_t first_ns; /* of the events that it has taken */
    cut_events kept;  /* the caller takes these and empties the list */
    bool out_of_memory;
};

/* Repair may have left events of different threads out of order, by up to `slack_ns`. */
void cutter_start(struct cutter *cutter, const struct selection *selection,
                  const struct process *process, int64_t origin_ns, int64_t slack_ns);
void cutter_take(struct cutter *cutter, const struct event *events, size_t count);

/* A short cut through events that lie far from the range. Returns how many of them need not be
 * taken. The piece is then the same, but for a part of the time without a CPU at its start. */
size_t cutter_skip(struct cutter *cutter, const struct event *events, size_t count);
/* Once it has all events of the range: whether later ones may add to the piece. */
bool cutter_needs_more(const struct cutter *cutter);

/* Keeps what lies at the end of the range. */
void cutter_finish(struct cutter *cutter);

void cutter_free(struct cutter *cutter);

#endif
