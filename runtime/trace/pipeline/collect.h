/* Brings what all members have encoded to member 0, which appends it to the file. It takes one
 * bounded parcel at a time, so its memory does not depend on the events. */
#ifndef RANKWEAVE_TRACE_PIPELINE_COLLECT_H
#define RANKWEAVE_TRACE_PIPELINE_COLLECT_H

#include "trace/output/output.h"
#include "trace/output/writer.h"
#include "trace/pipeline/job.h"

struct collector {
    struct job *job;
    const struct writer *writer;
    struct packer packer;
    struct output output; /* on member 0 */
};

/* All members call these. */

/* Sends the finished pieces. */
void collect_pieces(struct collector *collector);

/* Hands each rank's outcome to a writer that wants it, and sends all that is encoded so far. */
void collect_outcomes(struct collector *collector);

/* Gives member 0 the totals. */
void collect_summary(struct collector *collector, struct summary *summary);

/* Ends the file with the description of the run. */
void collect_description(struct collector *collector, const struct summary *summary);

#endif
