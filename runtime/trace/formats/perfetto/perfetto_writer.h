/* Writes Perfetto's protobuf trace. */
#ifndef RANKWEAVE_TRACE_FORMATS_PERFETTO_PERFETTO_WRITER_H
#define RANKWEAVE_TRACE_FORMATS_PERFETTO_PERFETTO_WRITER_H

#include "trace/output/writer.h"

extern const struct writer perfetto_writer;

#endif
