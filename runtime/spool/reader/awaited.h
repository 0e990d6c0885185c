/* Says what a thread still waits for at the end of the recording. */
#ifndef RANKWEAVE_SPOOL_READER_AWAITED_H
#define RANKWEAVE_SPOOL_READER_AWAITED_H

#include "spool/reader/calls.h"

typedef ARRAY(struct event) awaited_list;

/* Adds the events for an open call, or with NULL for the runs of polls with which the thread ends.
 * They get the decoder's time and thread. */
void awaited_find(awaited_list *list, struct call_decoder *decoder, const struct open_call *call,
                  const struct polled *runs, size_t run_count);

#endif
