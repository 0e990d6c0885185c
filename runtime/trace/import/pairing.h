/* Makes slices of begins and ends, and gives metadata and strays a time within the trace. */
#ifndef RANKWEAVE_TRACE_IMPORT_PAIRING_H
#define RANKWEAVE_TRACE_IMPORT_PAIRING_H

#include "trace/import/state.h"

/* Moves all unsettled records to the settled ones. The range of times must be known. */
bool pair_records(struct import *import);

#endif
