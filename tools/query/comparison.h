/* Compares the zones, or the operators, of two sides, each of which is some ranks of a run. */
#ifndef RANKWEAVE_QUERY_COMPARISON_H
#define RANKWEAVE_QUERY_COMPARISON_H

#include "base/compiler.h"
#include "query/answer.h"

#include <jansson.h>

struct increase_limit {
    char *pattern; /* or NULL for all zones */
    double percent;
    bool has_matched;
};

struct compared_run {
    const struct run *run;
    struct filter filter;
    bool states_world_size; /* if not, its last ranks can be missing unnoticed */
};

/* Set the measure, the limits and what is compared, start it, read both sides, and settle it. */
struct comparison {
    struct answer answer;
    size_t measure;
    ARRAY(struct increase_limit) limits;
    int64_t noise_ns;
    bool is_of_operators;
    bool has_own_ranks; /* the sides are not meant to have the same */

    int side;
    struct compared_run runs[2];
    size_t breaches;
    struct losses losses[2];
    bool has_zones[2];
};

/* Returns NULL, or what is wrong with the name. */
const char *comparison_set_measure(struct comparison *comparison, const char *name);
const char *comparison_measure(const struct comparison *comparison);

/* These are false after a message. */
MUST_CHECK bool comparison_start(struct comparison *comparison, unsigned grouping,
                                 struct table_options options);
MUST_CHECK bool comparison_read(struct comparison *comparison, int side, struct compared_run run);
MUST_CHECK bool comparison_settle(struct comparison *comparison);
MUST_CHECK bool comparison_print(struct comparison *comparison);

/* The first `limit` rows, as objects. NULL when memory runs out. */
MUST_CHECK json_t *comparison_rows(const struct comparison *comparison, size_t limit);

/* Adds a sentence to the list for each zone that has broken a limit. It takes the list over. */
MUST_CHECK json_t *with_zone_breaches(json_t *list, const struct comparison *comparison);

/* Whether the side has lost what would pass for time saved. */
bool comparison_lacks_part(const struct comparison *comparison, int side);

void comparison_free(struct comparison *comparison);

#endif
