/* Names the time outside all spans by the calls around it. Local calls, such as MPI_Comm_size, do
 * not count for that, but they show in which function the time between them was spent. */
#ifndef RANKWEAVE_ANALYSIS_MPI_MPI_GAPS_H
#define RANKWEAVE_ANALYSIS_MPI_MPI_GAPS_H

#include "analysis/timelines/timelines.h"

/* What came before the calls of one site. A zeroed one has seen none. */
struct site_gaps {
    struct recent_gap recent;
    const struct timeline *timeline;
    uint32_t count;
    uint32_t first_segments[2];
};

/* Segments that lie between local calls of one function. */
struct local_gaps {
    struct segment_range range;
    const struct site *call;
};

/* A zeroed one is at the start of a thread. */
struct thread_gaps {
    uint32_t named;           /* the segments up to this one are */
    const struct site *call;  /* the one that came then, or NULL */
    const struct site *local; /* the last local call since then, or NULL */
    uint32_t local_segment;
    ARRAY(struct local_gaps) among_locals;
};

/* False when memory runs out. */
MUST_CHECK bool mpi_gaps_pass_local_call(struct thread_gaps *gaps, const struct site *site,
                                         uint32_t segment);
/* Names all gaps before the call in this segment. With no site, that is the end of the recording.
 */
void mpi_gaps_name(struct timelines *timelines, struct timeline *timeline, struct thread_gaps *gaps,
                   const struct site *site, struct site_gaps *site_gaps, uint32_t segment);

#endif
