/* A trace that we wrote: an output for each rank. This undoes what the writers do. */
#ifndef RANKWEAVE_TRACE_IMPORT_DESCRIBED_H
#define RANKWEAVE_TRACE_IMPORT_DESCRIBED_H

#include "trace/import/state.h"

#include <jansson.h>

/* `run` is a usable description. */
MUST_CHECK bool translate_described(struct import *import, const json_t *run);

#endif
