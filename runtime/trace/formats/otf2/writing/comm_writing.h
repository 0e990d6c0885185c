/* Gathers the communicators of all ranks, and writes them once all locations are defined. */
#ifndef RANKWEAVE_TRACE_FORMATS_OTF2_WRITING_COMM_WRITING_H
#define RANKWEAVE_TRACE_FORMATS_OTF2_WRITING_COMM_WRITING_H

#include "trace/formats/otf2/writing/definition_writing.h"

/* A zeroed one is empty. */
struct written_comms {
    ARRAY(struct written_comm) all;
    struct map by_id; /* its number plus 1 */
    struct map groups_by_members;
};

/* The process must last until they are written. */
OTF2_CommRef comms_add(struct written_comms *comms, const struct process *process,
                       const struct comm *comm);
/* The rank by which a call on `comm` addresses this world rank, or UNKNOWN. */
int32_t rank_in_comm(const struct process *process, const struct comm *comm, int32_t world_rank);
/* How many processes a call on it addresses. */
int32_t size_of_comm(const struct process *process, const struct comm *comm);

/* The main location of each rank has the rank as its number. */
void comms_write(struct written_comms *comms, struct written_definitions *definitions,
                 int32_t world_size);

#endif
