/* Uses a spool's waypoints to get to its later events without reading all before them. Each
 * function takes a reader of spool_reader.h, and leaves it rewound. */
#ifndef RANKWEAVE_SPOOL_READER_SEEKING_H
#define RANKWEAVE_SPOOL_READER_SEEKING_H

#include "base/map.h"
#include "spool/reader/summing.h"

/* What a process had done before the first event that its reader gives. */
struct earlier_traffic {
    struct map messages; /* their counts, by channel */
    bool counts_all_messages;
    last_collective_list collectives;
};

/* Has the reader start as late as it can, with open slices at their true times, for those who ask
 * where the process is now. Sets the process's `earlier`. */
void spool_start_near_end(struct reader *reader);
/* How many messages like this send or receive were earlier. False if that is not known. */
bool earlier_messages(const struct process *process, uint64_t comm_id, const struct event *message,
                      uint64_t *count);
void earlier_traffic_free(struct earlier_traffic *earlier);

/* Has the reader pass over all up to `ticks`. False when memory runs out. */
MUST_CHECK bool spool_skip_to(struct reader *reader, uint64_t ticks);
/* About how many bytes of records lie after `ticks`. */
uint64_t spool_bytes_after(const struct reader *reader, uint64_t ticks);
/* The reader's `sum_up`. */
bool spool_sum_up(struct reader *reader, struct sums *sums);

#endif
