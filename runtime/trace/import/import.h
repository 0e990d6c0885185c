/* Makes readers of events that come in any order, overlap, and name things by text, as those of a
 * JSON or Perfetto trace do. They are sorted through a temporary file, in bounded memory. */
#ifndef RANKWEAVE_TRACE_IMPORT_IMPORT_H
#define RANKWEAVE_TRACE_IMPORT_IMPORT_H

#include "base/notice.h"
#include "trace/model/reader.h"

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
    bool id_is_local;         /* b n e with "id2":{"local":...}: it never pairs across pids */
    bool has_thread_time;     /* among its fields */
    /* t or f of Perfetto's `flow_ids`: a step starts its flow unless that is under way. */
    bool has_implicit_start;
    const char *name; /* these two may be NULL */
    const char *category;
    struct import_id pid, tid, id;
    int64_t time_ns;
    int64_t duration_ns;           /* X; negative if it has none */
    const struct details *details; /* or NULL */
};

struct import;

/* Where events wait: the first `memory_size` bytes in memory, and the rest in one temporary file.
 * An import sorts as many bytes at a time. Imports that share a space, on any threads, also share
 * that memory and that file descriptor. It lasts until they and their readers are gone too. */
struct import_space;

enum {
    IMPORT_MEMORY_SIZE = 2 << 20
};

/* These three are NULL when memory runs out. The last makes a space of its own. */
MUST_CHECK struct import_space *import_space_new(size_t memory_size);
MUST_CHECK struct import *import_new_in(struct import_space *space);
MUST_CHECK struct import *import_new(void);
void import_space_release(struct import_space *space);

/* Says that the events are a trace file's, in its order. As in viewers, a flow then binds to a
 * slice of its own time only if that comes before it. And where two slices overlap by little, the
 * end of the first moves, so that both stay on their thread. */
void import_take_as_file(struct import *import);
/* Our writers add such events for viewers, and an import skips them. */
#define IDLE_END_NAME "no slice"
bool import_marks_time_zero(const struct import_event *event);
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
MUST_CHECK bool import_finish(struct import *import, reader_list *readers, char error[ERROR_SIZE]);
/* For giving up. */
void import_free(struct import *import);

/* Of the whole import, so the same for all its readers. */
struct import_totals {
    /* As given, or both 0. Metadata does not count, nor does a time of 0 that lies hours before all
     * others: such events are moved into this range. */
    int64_t first_ns, last_ns;
    uint64_t events;          /* calls of import_add() */
    uint64_t metadata_events; /* those of them that name or order a process or a thread */
    uint64_t moved;           /* slices that overlapped, and went to an extra track */
    uint64_t adjusted;        /* slices that overlapped by little, and got another end */
    uint64_t async_arrows;    /* ends of arrows that are bound to async slices, and are lost */
    uint64_t unfinished;      /* begins without an end, which now last until `last_ns` */
    /* Ends without a begin and slices without a proper duration, which now have no length;
     * stray times; flows without an id, which are now instants. */
    uint64_t repaired;
    bool is_described;
};

/* These take only readers that import_finish() gave. */
const struct import_totals *import_reader_totals(const struct reader *reader);
/* Sets what is added to the given times: of events, of sync points and `end_ns`. Call it before
 * reading, or rewinding.
 *
 * Flows have the ids that they were given until there is a `flow_salt` other than 0. With one, and
 * no description, each salt, category, name and id has a number of its own below 2^53. Salts that
 * count from 1 give the shortest. The ids of S, T, p and F events are salted too. */
void import_reader_shift(struct reader *reader, int64_t offset_ns, uint64_t flow_salt);

/* Adds the sync point that an instant "clock_sync" or "clock_snapshot" stands for, if its details
 * make one. Imported readers have them already. False when memory runs out. */
MUST_CHECK bool import_note_sync_point(struct process *process, bool is_snapshot, int64_t time_ns,
                                       const struct details *details);

#endif
