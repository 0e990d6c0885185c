/* Writes slices and instants as visits of regions, and counters as metrics. */
#ifndef RANKWEAVE_TRACE_FORMATS_OTF2_WRITING_SLICE_WRITING_H
#define RANKWEAVE_TRACE_FORMATS_OTF2_WRITING_SLICE_WRITING_H

#include "trace/formats/otf2/writing/written_rank.h"

/* Takes an event of any kind. Its thread has a writer. */
void write_event(struct written_rank *rank, const struct event *event);
/* Leaves what is still open. */
void finish_thread(struct written_rank *rank, struct written_thread *thread);

#endif
