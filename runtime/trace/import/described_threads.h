/* Puts the threads of a trace that we wrote back in their places, so that they keep their tids. */
#ifndef RANKWEAVE_TRACE_IMPORT_DESCRIBED_THREADS_H
#define RANKWEAVE_TRACE_IMPORT_DESCRIBED_THREADS_H

#include "trace/import/state.h"

/* Every pid must have its output and its subprocess. */
MUST_CHECK bool add_described_threads(struct import *import);

#endif
