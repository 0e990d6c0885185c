/* A process reads its own spool back, a short while at a time, and leaves waypoints in it. They let
 * the spool overwrite its oldest chunks, and let readers start near its end. Call these with the
 * session lock held. `capacity` is how many bytes of chunks the spool can hold. Failures set errno.
 */
#ifndef RANKWEAVE_RECORD_READ_BACK_H
#define RANKWEAVE_RECORD_READ_BACK_H

#include "record/spool_writer.h"

/* Whether threads should pause for it now and then. */
bool read_back_wants_pauses(uint64_t capacity);
/* Goes on for a fraction of a millisecond if that is due. Unless `is_good_moment`, only if the
 * spool would otherwise run out of room. */
MUST_CHECK bool read_back_briefly(struct spool_writer *writer, uint64_t capacity,
                                  bool is_good_moment);
/* Goes on until there is a waypoint at or after `ticks`, at which some chunk must end. */
MUST_CHECK bool read_back_until(struct spool_writer *writer, uint64_t capacity, uint64_t ticks);

/* The time of the waypoint that is being made, or else of the newest. */
uint64_t read_back_ticks(void);
uint64_t read_back_bytes_read(void);
void read_back_reset(bool is_forked_child);

#endif
