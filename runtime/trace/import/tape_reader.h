/* Reads an import's finished tape. It has buffers only between the first read and the last. */
#ifndef RANKWEAVE_TRACE_IMPORT_TAPE_READER_H
#define RANKWEAVE_TRACE_IMPORT_TAPE_READER_H

#include "trace/import/state.h"

/* Takes the output's process over, unless it returns NULL. */
MUST_CHECK struct reader *tape_reader_open(const struct import *import,
                                           struct import_output *output);

#endif
