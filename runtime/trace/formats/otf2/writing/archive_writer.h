/* Writes an archive, one rank after another. It runs in the worker. */
#ifndef RANKWEAVE_TRACE_FORMATS_OTF2_WRITING_ARCHIVE_WRITER_H
#define RANKWEAVE_TRACE_FORMATS_OTF2_WRITING_ARCHIVE_WRITER_H

#include "trace/model/reader.h"

/* Takes at least one final reader, in order of rank. */
void archive_write(const char *folder, const char *name, struct reader *const *readers,
                   size_t count);

#endif
