/* A topic, and the answer that it gives: either a listing, or a statistic with a row per group. */
#ifndef RANKWEAVE_QUERY_ANSWER_H
#define RANKWEAVE_QUERY_ANSWER_H

#include "base/compiler.h"
#include "base/string_table.h"
#include "query/groups.h"
#include "trace/model/losses.h"

struct answer;

struct topic {
    const char *name, *purpose;
    const char *columns; /* after those of the place */
    const char *sort;    /* the default, or NULL */
    unsigned roles;
    bool sees_unselected;
    bool is_folded;          /* as text, its rows are the input of flame graph tools */
    const char *when_absent; /* why it may have no rows, and what would record some */
    bool has_shapes;
    const struct topic *folded; /* what --folded makes of it; or NULL */
    void (*visit)(struct answer *answer, const struct item *item);

    /* For a statistic. */
    size_t row_size;
    unsigned grouping; /* that it always has */
    void (*write_row)(struct answer *answer, const struct group_row *row);
    row_adder *add_row; /* with it, ranks are read on all cores; or NULL */
    /* NULL, or it takes a site's sums over the whole run, selected or not, before the rank's items.
     * The item has only a site. False if the topic will count that site's items instead. The text
     * says which columns the sums do not cover. */
    bool (*add_sums)(struct answer *answer, const struct item *item, const struct site_sums *sums);
    const char *unsummed_columns;

    /* For a topic that needs the whole run before it reads a rank. It sets the answer's `prepared`,
     * and is false after a message. */
    bool (*prepare)(struct answer *answer, const struct run *run, const struct filter *filter);
    void (*free_prepared)(void *prepared);

    /* For a topic that keeps something while a rank is read. It starts zeroed. */
    size_t state_size;
    void (*end_rank)(struct answer *answer);
};

struct summed_sites {
    struct map sources; /* of all ranks so far; both maps go by `source_hash` */
    struct map of_rank;
    int64_t run_ns; /* of that rank; 0 if it has no sums */
};

struct answer {
    const struct topic *topic;
    struct table table;
    struct groups groups;
    struct walk walk;
    struct summed_sites summed;
    void *state, *prepared;
    text_buffer json;
    struct string_table texts;
    bool ignores_shapes;      /* may be set once it is started */
    const char *not_measured; /* says a selected rank; or NULL */
    struct losses losses;     /* of the ranks that the last answer_read() selected */
    /* The options that have left out some of the ranks, and some events of the topic's kind */
    struct text rank_options, event_options;
    bool has_left_out;
    bool out_of_memory;
};

/* False, after a message, if the options do not fit the topic. Free the answer in any case. */
MUST_CHECK bool answer_start(struct answer *answer, const struct topic *topic, unsigned grouping,
                             struct table_options options);

/* These are false after a message. The run must stay open until the answer is finished. */
MUST_CHECK bool answer_read(struct answer *answer, const struct run *run,
                            const struct filter *filter);
/* Writes the rows of a statistic in the order that they have, unless the table sorts them. */
MUST_CHECK bool answer_finish(struct answer *answer);

void answer_free(struct answer *answer);

/* The rest is for topics. */

#define CELLS(...) \
    (const struct cell[]){__VA_ARGS__}, COUNT_OF(((const struct cell[]){__VA_ARGS__}))

/* Adds a row to a listing, after the rank and the thread. */
void answer_list(struct answer *answer, const struct walk_thread *thread, const struct cell *cells,
                 size_t count);

/* Adds a row to a statistic, after its place. */
void answer_write(struct answer *answer, const struct group_row *row, const struct cell *cells,
                  size_t count);

/* As groups_row(), for the rank that is being read. */
void *answer_row(struct answer *answer, const struct item *item, uint64_t subject,
                 const char *part);

/* A copy that lasts as long as the answer. It takes NULL too, and gives "" for that. A topic that
 * reads on all cores cannot use it. */
const char *answer_keep(struct answer *answer, const char *text);

/* An object of the arguments. It is valid until the next call. */
struct cell answer_arguments(struct answer *answer, const struct details *details);

/* Takes whether an allocation succeeded, and returns it. */
static inline bool answer_check(struct answer *answer, bool succeeded)
{
    answer->out_of_memory |= !succeeded;
    return succeeded;
}

#endif
