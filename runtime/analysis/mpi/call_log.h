/* Remembers where each call was made. A segment has only the name of its function, and what it
 * waited for is known only after all ranks have been read. */
#ifndef RANKWEAVE_ANALYSIS_MPI_CALL_LOG_H
#define RANKWEAVE_ANALYSIS_MPI_CALL_LOG_H

#include "base/string_table.h"
#include "trace/model/model.h"

/* One rank's calls from one site, and on one path if those are wanted. */
struct call_tally {
    const struct site *site; /* NULL if its definition is lost */
    const char *path;        /* its frames from the outermost, with ';' between them; or NULL */
    int64_t count;
    int64_t bytes; /* or UNKNOWN */
};

enum {
    MARK_STEP_LIMIT = (1 << 8) - 1,
    NO_TALLY = (1 << 24) - 1 /* the mark only bridges a longer step */
};

/* A call, or a run of failed polls. */
struct call_mark {
    uint32_t step : 8;   /* the segments since the last mark */
    uint32_t tally : 24; /* among those of its rank */
};

/* The calls of one timeline, in order. A zeroed one is empty. */
struct call_marks {
    ARRAY(struct call_mark) all;
    ARRAY(int64_t) begins_ns; /* of each call, but only for the options' `take_call` */
    uint32_t last_segment;
    uint32_t thread;
    size_t first_tally, tally_count; /* of its rank */
};

/* One member's. A zeroed one is empty. */
struct call_log {
    ARRAY(struct call_tally) tallies;
    ARRAY(struct call_marks) timelines; /* in the order of the member's own */
    struct string_table paths;
    bool has_stacks;

    /* Of the rank that is being read */
    const struct process *process;
    size_t first_tally;
    struct map tally_numbers;
    ARRAY(char) draft;
};

struct mpi_pass;
struct site_facts;
struct thread_state;

/* These record a lack of memory in the mail. */

/* `event` is the end of a call, which is no longer among the open slices, or a run of polls. */
void call_log_add(struct mpi_pass *pass, struct thread_state *thread,
                  const struct site_facts *facts, uint32_t segment, int64_t begin_ns,
                  const struct event *event);
/* The thread's timeline is about to be kept. */
void call_log_keep(struct mpi_pass *pass, struct thread_state *thread);

void call_marks_free(struct call_marks *marks);
void call_log_free(struct call_log *log);

/* How many calls the event stands for, and their bytes or UNKNOWN. */

static inline int64_t call_count_of(const struct event *event)
{
    return event->kind == EVENT_POLLS ? (int64_t)MIN(event->calls, UINT32_MAX) : 1;
}

static inline int64_t call_bytes_of(const struct event *event)
{
    return event->kind == EVENT_END && event_has_envelope(event) ? event->bytes : UNKNOWN;
}

static inline void call_bytes_add(int64_t *sum, int64_t bytes)
{
    if (bytes >= 0)
        *sum = MIN(MAX(*sum, 0), INT64_MAX - bytes) + bytes;
}

#endif
