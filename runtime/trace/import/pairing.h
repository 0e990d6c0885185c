/* Makes slices of begins and ends, and gives metadata and strays a time within the trace. */
#ifndef RANKWEAVE_TRACE_IMPORT_PAIRING_H
#define RANKWEAVE_TRACE_IMPORT_PAIRING_H

#include "trace/import/state.h"

/* Moves the unpaired records to the whole ones. The range of times must be known. */
MUST_CHECK bool pair_records(struct import *import);

#endif
