/* The rows of a statistic while it is gathered: one for each subject and place. */
#ifndef RANKWEAVE_QUERY_GROUPS_H
#define RANKWEAVE_QUERY_GROUPS_H

#include "base/compiler.h"
#include "query/distribution.h"
#include "query/table.h"
#include "query/walk.h"

/* What keeps places apart. The bits below these are the axes. */
enum grouping {
    BY_RANK = 1 << AXIS_COUNT,
    BY_HOST = BY_RANK << 1,
    BY_THREAD = BY_RANK << 2,
    BY_FRAME = BY_RANK << 3
};

enum {
    PLACE_CELL_LIMIT = AXIS_COUNT + 5
};

/* A topic's own sums follow it, in a struct that begins with it. */
struct group_row {
    const struct run_rank *rank; /* the first that had it */
    const struct site *source;   /* or NULL */
    const char *name, *category;
    const char *thread, *part; /* its own, unless they are empty */
    int64_t frame;             /* or UNKNOWN */
    struct distribution durations;
};

struct groups {
    unsigned grouping;
    size_t row_size;
    ARRAY(struct group_row *) rows;
    struct map indexes; /* by a hash of subject and place */
};

void place_add_columns(struct table *table, unsigned grouping);

/* Returns the end of the cells that it has filled in. */
struct cell *place_cells(struct cell *cells, unsigned grouping, const struct group_row *row);

/* Adds a zeroed row if it is new. `item` may be NULL unless threads are kept apart. `subject` is a
 * hash, and `part` is NULL or a text to keep with it. NULL when memory runs out. */
MUST_CHECK void *groups_row(struct groups *groups, const struct walk *walk, const struct item *item,
                            uint64_t subject, const char *part);

/* False when memory runs out. */
MUST_CHECK bool group_row_set_part(struct group_row *row, const char *part);

/* Adds the sums of `more` to `row`. False when memory runs out. */
typedef bool row_adder(struct group_row *row, const struct group_row *more);

/* Takes over the rows of other ranks, as if they had been added in the order of the ranks. Free
 * `more` afterwards. False when memory runs out. */
MUST_CHECK bool groups_take_over(struct groups *groups, struct groups *more, row_adder *add);

/* Orders the rows by place, then by name. No row can be added or found after that. */
void groups_sort(struct groups *groups);

void groups_free(struct groups *groups);

#endif
