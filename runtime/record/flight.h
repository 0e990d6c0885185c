/* The flight recorder. A spool takes chunks until it is as large as it may get, and from then on
 * each one overwrites the oldest. A checkpoint first stands in for that one; see read_back.h. Call
 * these with the session lock held. */
#ifndef RANKWEAVE_RECORD_FLIGHT_H
#define RANKWEAVE_RECORD_FLIGHT_H

#include "record/spool_writer.h"

/* For a new spool, which keeps at most `keep_bytes` of chunks unless that is 0. Locks are left
 * alone on a network, where taking one may block. */
void flight_start(struct spool_writer *writer, uint64_t keep_bytes, bool may_lock);
/* It leaves `reserve` of the allowance free. Failure sets errno. */
MUST_CHECK bool flight_put_events(const struct ring *ring, uint64_t reserve);
/* How many bytes of chunks the spool can hold. */
uint64_t flight_capacity(void);
/* Whether readers must expect chunks to be overwritten, now or soon. */
bool flight_may_overwrite(void);
void flight_reset(bool is_forked_child);

#endif
