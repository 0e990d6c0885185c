/* The starts and ends of a spool's NCCL operations, in order of time and each on a track. Those of
 * one communicator that overlap, as a group's do, are on different tracks. */
#ifndef RANKWEAVE_TRACE_SOURCES_NCCL_SCHEDULE_H
#define RANKWEAVE_TRACE_SOURCES_NCCL_SCHEDULE_H

#include "trace/import/tape.h"
#include "trace/sources/nccl/joining.h"

/* What many operations have in common. */
struct nccl_shape {
    uint32_t comm;
    uint8_t function, datatype, algorithm, protocol;
    uint16_t role, channels;
};

#define NCCL_STILL_OPEN (INT64_C(1) << 61)

struct nccl_edge {
    int64_t time_ns; /* NCCL_STILL_OPEN for the end of one that is running or queued */
    int64_t duration_ns;
    uint64_t count;
    uint32_t shape, track;
    uint32_t ordinal, sequence;
    int32_t peer;
    uint16_t fate;
    bool is_end;
};

struct nccl_track {
    uint32_t comm;
    uint32_t number; /* among the communicator's, from 0 */
};

/* Set the space, and zero the rest. */
struct nccl_schedule {
    struct import_space *space;
    struct tape edges;
    ARRAY(struct nccl_shape) shapes;
    ARRAY(struct nccl_track) tracks;
};

/* A failure sets errno. */
MUST_CHECK bool nccl_schedule_make(struct nccl_schedule *schedule, struct spool_file *file,
                                   const struct nccl_progress *progress);
void nccl_schedule_free(struct nccl_schedule *schedule);

#endif
