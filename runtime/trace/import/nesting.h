/* Lays events out so that slices nest: each given track is one or more strands, which are threads
 * of the model. It writes the outputs' tapes. */
#ifndef RANKWEAVE_TRACE_IMPORT_NESTING_H
#define RANKWEAVE_TRACE_IMPORT_NESTING_H

#include "trace/import/state.h"

struct nesting;

/* The outputs, and the tracks' numbers, must be set. NULL after a failure. */
MUST_CHECK struct nesting *nesting_new(struct import *import);

/* Events must come in the order of their records, and their threads are set here. A slice is given
 * by its end, with its site. `bound` is a flow that starts with it, or NULL. */
MUST_CHECK bool nesting_add_slice(struct nesting *nesting, const struct record *record,
                                  const struct event *end, const struct event *bound);
MUST_CHECK bool nesting_add_point(struct nesting *nesting, const struct record *record,
                                  const struct event *event);
/* Whether a slice of a given track, of those added so far, reaches this time. */
bool nesting_has_open_slice(const struct nesting *nesting, uint32_t track, int64_t time_ns);
/* Ends what is open. */
MUST_CHECK bool nesting_finish(struct nesting *nesting);
void nesting_free(struct nesting *nesting);

#endif
