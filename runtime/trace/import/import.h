/* Makes readers of events that come in any order, overlap, and name things by text, as those of a
 * JSON or Perfetto trace do. They are sorted through a temporary file, in bounded memory. */
#ifndef RANKWEAVE_TRACE_IMPORT_IMPORT_H
#define RANKWEAVE_TRACE_IMPORT_IMPORT_H

#include "base/notice.h"
#include "trace/reader.h"

/* A pid, a tid or an id. `text` is NULL if it is a number. */
struct import_id {
    int64_t number;
    const char *text;
};

/* An event in the terms of Chrome's trace format, as docs/trace-format.md uses them. Nothing in it
 * has to outlast the call. */
struct import_event {
    char phase; /* X B E, i I, C, b n e, s t f, M; any other passes through */
    char scope; /* of an instant: t, p, g or 0 */
    bool has_id;
    bool binds_to_enclosing;  /* f with "bp":"e" */
    bool flows_in, flows_out; /* X or B whose id is a "bind_id" */
    const char *name;         /* these two may be NULL */
    const char *category;
    struct import_id pid, tid, id;
    int64_t time_ns;
    int64_t duration_ns;           /* X */
    const struct details *details; /* or NULL */
};

struct import;

/* NULL when memory runs out. */
struct import *import_new(void);
/* False after a failure, which import_finish() then names. */
bool import_add(struct import *import, const struct import_event *event);
/* The run's description, a JSON object, if rankweave wrote the trace. It may come at any time. */
bool import_describe(struct import *import, const char *description, size_t size);
/* Counts a part of the input that had to be left out. */
void import_note_damage(struct import *import, uint64_t offset);

typedef ARRAY(struct reader *) reader_list;

/* Appends final readers, which are then the caller's to close, and frees the import either way.
 *
 * With a description, there is one for each rank, with its calls, messages, labels and clock as
 * they were before the trace was written.
 *
 * Without, there is one. Every pid is a subprocess of it, and a pid's async slices and the slices
 * that overlap get tracks of their own. Times are as they were given. */
bool import_finish(struct import *import, reader_list *readers, char error[ERROR_SIZE]);
/* For giving up. */
void import_free(struct import *import);

#endif
