/* Writes a process back as the definitions that a spool would hold of it. */
#ifndef RANKWEAVE_TRACE_FORMATS_NATIVE_DEFINITIONS_WRITER_H
#define RANKWEAVE_TRACE_FORMATS_NATIVE_DEFINITIONS_WRITER_H

#include "trace/formats/native/format.h"

typedef ARRAY(unsigned char) byte_list;

/* False when memory runs out. */
MUST_CHECK bool write_definitions(const struct process *process, byte_list *bytes);

#endif
