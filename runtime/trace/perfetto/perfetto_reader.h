/* Reads Perfetto's protobuf trace, and gives an import the events that its JSON would. */
#ifndef RANKWEAVE_TRACE_PERFETTO_PERFETTO_READER_H
#define RANKWEAVE_TRACE_PERFETTO_PERFETTO_READER_H

#include "trace/import/import.h"

enum {
    PERFETTO_PROBE_SIZE = 4096
};

/* Tells from a file's first PERFETTO_PROBE_SIZE bytes, or all of a shorter one. It looks neither
 * into gzip nor at the file's name. */
bool perfetto_is_trace(const void *start, size_t size);

/* Reads the file from its start; it may be gzipped. What is damaged, cut short or no track event is
 * left out, with a notice that names `path`. False if nothing can be read. The import stays the
 * caller's, and a failure of its own is left for import_finish() to name. */
bool perfetto_read(int fd, const char *path, struct import *import, char error[ERROR_SIZE]);

#endif
