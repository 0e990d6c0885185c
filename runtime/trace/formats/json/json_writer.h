/* Writes Chrome's trace event format, as an object and as a bare array. */
#ifndef RANKWEAVE_TRACE_FORMATS_JSON_JSON_WRITER_H
#define RANKWEAVE_TRACE_FORMATS_JSON_JSON_WRITER_H

#include "trace/output/writer.h"

/* The first event of a JSON trace, by which a reader knows at once that it is ours. */
#define JSON_FIRST_EVENT "{\"ph\":\"M\",\"name\":\"rankweave_format\",\"args\":{\"version\":2}}"

extern const struct writer json_writer, json_array_writer;

#endif
