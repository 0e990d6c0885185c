/* Writes a native trace. */
#ifndef RANKWEAVE_TRACE_FORMATS_NATIVE_NATIVE_WRITER_H
#define RANKWEAVE_TRACE_FORMATS_NATIVE_NATIVE_WRITER_H

#include "trace/output/writer.h"

extern const struct writer native_writer;

#endif
