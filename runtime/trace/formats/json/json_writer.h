/* Writes Chrome's trace event format, as an object and as a bare array. */
#ifndef RANKWEAVE_TRACE_FORMATS_JSON_JSON_WRITER_H
#define RANKWEAVE_TRACE_FORMATS_JSON_JSON_WRITER_H

#include "trace/output/writer.h"

extern const struct writer json_writer, json_array_writer;

#endif
