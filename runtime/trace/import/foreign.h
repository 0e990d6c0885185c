/* A trace without a description: one output, with a subprocess for each pid. */
#ifndef RANKWEAVE_TRACE_IMPORT_FOREIGN_H
#define RANKWEAVE_TRACE_IMPORT_FOREIGN_H

#include "trace/import/state.h"

MUST_CHECK bool translate_foreign(struct import *import);

#endif
