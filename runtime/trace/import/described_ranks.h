/* Makes an import's outputs, and their threads, from the description of a trace that we wrote. */
#ifndef RANKWEAVE_TRACE_IMPORT_DESCRIBED_RANKS_H
#define RANKWEAVE_TRACE_IMPORT_DESCRIBED_RANKS_H

#include "trace/import/state.h"

#include <jansson.h>

/* Whether it is of a format that we know, and lists ranks of its world in order. */
bool description_is_usable(const json_t *run);
/* For a usable one. */
MUST_CHECK bool add_described_ranks(struct import *import, const json_t *run);

#endif
