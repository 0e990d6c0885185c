/* Writes a rank as a location group, with a location for each of its threads. Ranks come in order.
 */
#ifndef RANKWEAVE_TRACE_FORMATS_OTF2_WRITING_RANK_WRITING_H
#define RANKWEAVE_TRACE_FORMATS_OTF2_WRITING_RANK_WRITING_H

#include "trace/formats/otf2/writing/written_rank.h"
#include "trace/model/reader.h"

void rank_write(struct written_archive *archive, struct reader *reader);
/* Communicators name their members by location, so a rank that the trace lacks gets an empty one.
 */
void rank_write_missing(struct written_archive *archive, int32_t rank);

#endif
