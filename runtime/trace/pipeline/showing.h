/* The names and ids under which a rank's processes and threads appear in the file. */
#ifndef RANKWEAVE_TRACE_PIPELINE_SHOWING_H
#define RANKWEAVE_TRACE_PIPELINE_SHOWING_H

#include "trace/labels/label.h"
#include "trace/output/writer.h"

struct job;
struct job_rank;

struct showing {
    struct shown_process *processes;
    size_t process_count;
    int32_t *tids;
};

/* For a rank that has its label. False when memory runs out. */
MUST_CHECK bool showing_start(struct showing *showing, const struct job *job,
                              const struct job_rank *rank, const struct label *largest);
void showing_free(struct showing *showing);

#endif
