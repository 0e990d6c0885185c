/* The flight recorder: chunks go into slots of one size, and the oldest slot is reused. Before
 * that, a checkpoint saves what the rest of the spool needs to know of its contents: open spans,
 * requests, and how many messages each channel has carried. Call with the session lock held. */
#ifndef RANKWEAVE_RECORD_FLIGHT_H
#define RANKWEAVE_RECORD_FLIGHT_H

#include "base/compiler.h"
#include "record/spool_writer.h"

/* Failure sets errno. Locks are left alone on a network, where taking one may block. */
MUST_CHECK bool flight_put_events(struct spool_writer *writer, const struct ring *ring,
                                  uint64_t keep_bytes, bool may_lock);

/* For a new spool. */
void flight_reset(bool is_forked_child);

#endif
