/* read -> align -> match -> repair -> encode -> one file. The gather at MPI_Finalize and
 * `rankweave merge` both run this; they differ only in their team. */
#ifndef RANKWEAVE_TRACE_PIPELINE_PIPELINE_H
#define RANKWEAVE_TRACE_PIPELINE_PIPELINE_H

#include "base/settings.h"
#include "trace/model/reader.h"
#include "trace/pipeline/selection.h"
#include "trace/pipeline/summary.h"
#include "trace/team/team.h"

/* A further trace that each member writes of its own ranks, in the native format, to analyse them
 * afterwards. A failure in it fails nothing else. */
struct excerpt {
    int fd; /* an empty file, which stays so if the member has no rank */
    /* How long before the end of the run it starts and ends, or 0 for no bound. */
    int64_t from_age_ns, to_age_ns;
    bool is_written;
    int64_t run_ns; /* the length of all that the main trace has */
};

struct pipeline_input {
    /* This member's ranks, in order. A NULL reader, for a member that could not open one, fails the
     * run for all. */
    struct reader **readers;
    size_t reader_count;
    struct excerpt *excerpt; /* or NULL */
    /* The rest is the same on all members, though only member 0 opens the output. */
    const char *output_path;
    bool keeps_existing; /* takes the first free name of NAME.json, NAME-2.json, ... */
    char *written_path;  /* NULL, or PATH_MAX bytes in which member 0 gets the name that it took */
    /* Then a stream's reader is not awaited for long, the disk is not filled, and the trace is
     * synced, since the spools will go. */
    bool ends_job;
    bool has_spare_cores; /* one for each member */
    int output_fd;        /* an empty file, for when there is no path */
    /* With FORMAT_NONE the path's extension picks it, or only the description is written. */
    enum trace_format format;
    bool as_array; /* for JSON */
    bool sglang_pids;
    /* Further members of a JSON trace and of its metadata, each after a comma; or NULL. */
    const char *top_level_members, *metadata_members;
    void (*show_progress)(double done); /* or NULL, for a message now and then */
    struct selection selection;
    const char *id; /* of the run */
    const char *layout;
    bool overrides_labels;  /* of a trace, which otherwise keeps its own */
    int32_t layout_ranks;   /* how many ranks it is for; 0 for all */
    int32_t reference_rank; /* whose clock the others follow if they have no markers */
};

/* All members call this and get the same answer. Member 0 also gets the summary or the error. */
MUST_CHECK bool pipeline_run(struct team *team, const struct pipeline_input *input,
                             struct summary *summary, char error[ERROR_SIZE]);

#endif
