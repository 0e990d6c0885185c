/* Decides to which slice a flow binds, where several events of its thread have its time. */
#ifndef RANKWEAVE_TRACE_IMPORT_FLOW_BINDING_H
#define RANKWEAVE_TRACE_IMPORT_FLOW_BINDING_H

#include "trace/import/nesting.h"

/* As sorter_drain() of the import's whole records, but each flow comes right after the slice or
 * instant that it binds to. `take` must hand slices on to `nesting`. */
MUST_CHECK bool drain_with_bound_flows(struct import *import, const struct nesting *nesting,
                                       record_taker *take, void *context);

#endif
