/* Reads Perfetto's protobuf trace, and gives an import the events that its JSON would. */
#ifndef RANKWEAVE_TRACE_FORMATS_PERFETTO_PERFETTO_READER_H
#define RANKWEAVE_TRACE_FORMATS_PERFETTO_PERFETTO_READER_H

#include "trace/formats/json/json_reader.h"

enum {
    PERFETTO_PROBE_SIZE = 4096
};

/* Tells from a file's first PERFETTO_PROBE_SIZE bytes, or all of a shorter one. It looks neither
 * into gzip nor at the file's name. */
bool perfetto_is_trace(const void *start, size_t size);

/* Reads the file from its start; it may be gzipped. What is damaged, cut short or no track event is
 * left out, with a notice that names `path`. False if nothing can be read. The import stays the
 * caller's, and a failure of its own is left for import_finish() to name. Of `keys`, which may be
 * NULL, only `key` is called. */
MUST_CHECK bool perfetto_read(int fd, const char *path, struct import *import,
                              const struct json_handler *keys, char error[ERROR_SIZE]);

/* What we cannot carry. The first three are packets, and the others parts of events. */
enum omission {
    OMITS_FTRACE,
    OMITS_SAMPLES,
    OMITS_OTHER_PACKETS,
    OMITS_STACKS,
    OMITS_INSTRUCTIONS,
    OMITS_ARROWS,
    OMITS_TYPED_ARGUMENTS,
    OMISSION_COUNT
};

struct perfetto_findings {
    uint64_t events; /* that were handed on */
    uint64_t omitted[OMISSION_COUNT];
    uint64_t damaged;       /* parts that were left out */
    uint64_t damage_offset; /* of the first, in the file once it is out of gzip */
    const char *cut;        /* why the trace ends early, or NULL */
    uint64_t cut_offset;
    uint64_t newer_version; /* if not 0, a later rankweave wrote it, and nothing was read */
};

/* What perfetto_read() is made of. It reads from where the file stands, and prints nothing. */
enum json_outcome perfetto_scan(int fd, const struct json_handler *handler,
                                struct perfetto_findings *findings);

#endif
