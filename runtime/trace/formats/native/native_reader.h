/* Reads one rank of a native trace as the event model. */
#ifndef RANKWEAVE_TRACE_FORMATS_NATIVE_NATIVE_READER_H
#define RANKWEAVE_TRACE_FORMATS_NATIVE_NATIVE_READER_H

#include "trace/formats/native/native_file.h"
#include "trace/model/reader.h"

/* The file must outlive the reader. NULL when memory runs out. */
MUST_CHECK struct reader *native_reader_open(const struct native_file *file,
                                             const struct native_rank *rank);

#endif
