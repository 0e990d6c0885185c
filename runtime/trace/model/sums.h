/* A process's figures for its whole run, which outlast the events that they are made of. */
#ifndef RANKWEAVE_TRACE_MODEL_SUMS_H
#define RANKWEAVE_TRACE_MODEL_SUMS_H

#include "base/array.h"

#include <stdint.h>

/* The fact that holds them in a trace, as JSON; docs/trace-format.md lists its fields. */
#define WHOLE_RUN_FACT "whole_run"

enum {
    HISTORY_COLUMNS = 128
};

/* Times here are in ticks while a spool is summed, and in local nanoseconds once it is done. */
struct site_sums {
    int64_t slices; /* a run of polls is one */
    int64_t calls;  /* of MPI or PyTorch; every poll is one */
    int64_t total, self, least, most;
    int64_t bytes, has_bytes;
};

/* When the run outgrows the columns, each two become one. */
struct call_history {
    int64_t start, end; /* from the end of MPI_Init to the start of MPI_Finalize, if it has those */
    int64_t column;     /* its length; 0 before the first event */
    int64_t in_calls[HISTORY_COLUMNS];
};

/* A zeroed one is empty. */
struct sums {
    ARRAY(struct site_sums) by_site;
    struct call_history history;
    bool lacks_start; /* some events were overwritten without being added */
};

#endif
