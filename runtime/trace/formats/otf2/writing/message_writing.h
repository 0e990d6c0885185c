/* Writes MPI's records: messages, requests and collectives. */
#ifndef RANKWEAVE_TRACE_FORMATS_OTF2_WRITING_MESSAGE_WRITING_H
#define RANKWEAVE_TRACE_FORMATS_OTF2_WRITING_MESSAGE_WRITING_H

#include "trace/formats/otf2/writing/written_rank.h"

/* Writes the events that the thread holds. With the `end` of their call, it also gives the Leave
 * what no record can tell; otherwise that is lost. */
void write_held_events(struct written_rank *rank, struct written_thread *thread,
                       const struct event *end);

#endif
