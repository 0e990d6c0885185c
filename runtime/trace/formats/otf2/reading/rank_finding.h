/* Finds out which locations make up each rank, and which ranks each communicator has. */
#ifndef RANKWEAVE_TRACE_FORMATS_OTF2_READING_RANK_FINDING_H
#define RANKWEAVE_TRACE_FORMATS_OTF2_READING_RANK_FINDING_H

#include "trace/formats/otf2/reading/definitions.h"

struct archive_rank {
    const struct process_definition *process;    /* or NULL */
    ARRAY(struct location_definition *) threads; /* the one that stands for the rank comes first */
};

/* By rank. One that the archive lacks has no threads. */
typedef ARRAY(struct archive_rank) archive_rank_list;

/* Also completes the definitions of locations, groups, communicators and windows. */
archive_rank_list find_ranks(struct archive_definitions *definitions);

#endif
