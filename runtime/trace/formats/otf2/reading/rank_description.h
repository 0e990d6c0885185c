/* Fills in what the model knows of a rank, other than its events. */
#ifndef RANKWEAVE_TRACE_FORMATS_OTF2_READING_RANK_DESCRIPTION_H
#define RANKWEAVE_TRACE_FORMATS_OTF2_READING_RANK_DESCRIPTION_H

#include "trace/formats/otf2/reading/translation.h"

/* Before its records are read. The process has its rank. */
void describe_archive_rank(const struct archive_definitions *definitions,
                           const struct archive_rank *rank, struct process *process);
/* After that, for another tool's archive. */
void state_findings(const struct archive_definitions *definitions,
                    const struct rank_findings *findings, struct process *process);

#endif
