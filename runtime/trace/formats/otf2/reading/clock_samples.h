/* The first and the last messages and collectives of a rank, by which its clock is checked. */
#ifndef RANKWEAVE_TRACE_FORMATS_OTF2_READING_CLOCK_SAMPLES_H
#define RANKWEAVE_TRACE_FORMATS_OTF2_READING_CLOCK_SAMPLES_H

#include "base/map.h"
#include "trace/model/model.h"

enum sample_role {
    SAMPLE_OF_MEETING, /* a collective that all members leave together */
    SAMPLE_OF_CAUSE,
    SAMPLE_OF_EFFECT
};

/* The samples of one message or collective share a key. */
struct clock_sample {
    uint64_t key;
    int64_t begin_ns, end_ns; /* of the call; the first is when a cause takes place */
    int64_t found_ns; /* of an effect: its end, or that of the probe that seems to have found it */
    int32_t rank;
    enum sample_role role;
};

typedef ARRAY(struct clock_sample) clock_sample_list;

/* A zeroed one is empty. */
struct clock_samples {
    clock_sample_list first, last; /* the second is in no order */
    uint64_t count;
    struct map turns; /* by channel, or by communicator */
};

/* Takes a send or a receive, whose peer is known. */
void clock_samples_take_message(struct clock_samples *samples, const struct process *process,
                                const struct event *message, int64_t begin_ns, int64_t found_ns);
/* Takes the end of a blocking collective on a known communicator. */
void clock_samples_take_collective(struct clock_samples *samples, const struct process *process,
                                   const struct event *end, struct meaning meaning,
                                   int64_t begin_ns);
void clock_samples_free(struct clock_samples *samples);

#endif
