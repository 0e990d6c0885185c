/* The places in the spool that hold waypoints and checkpoints. Call these with the session lock
 * held. Failures set errno. */
#ifndef RANKWEAVE_RECORD_WAYPOINTS_H
#define RANKWEAVE_RECORD_WAYPOINTS_H

#include "record/spool_writer.h"
#include "spool/reader/file.h"

/* A waypoint that is being written. Starts zeroed, but for the first three. */
struct waypoint_writing {
    const number_list *numbers;
    uint64_t ticks, progress;
    struct place *place;
    size_t written;
    bool is_done;
};

/* Writes a little more of it. Older ones are kept if they are `spacing` of progress apart. */
MUST_CHECK bool waypoints_write_some(struct spool_writer *writer, struct waypoint_writing *writing,
                                     uint64_t spacing);
/* The ticks of the newest waypoint, and of the checkpoint; 0 if there is none. */
uint64_t waypoints_newest_ticks(void);
uint64_t waypoints_checkpoint_ticks(void);
/* Makes a checkpoint of the first waypoint at or after `ticks`, which must exist. */
MUST_CHECK bool waypoints_advance_checkpoint(struct spool_writer *writer, uint64_t ticks);
void waypoints_reset(void);

#endif
