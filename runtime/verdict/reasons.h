/* Adds to a verdict what the samples and the kernel say about its culprits. */
#ifndef RANKWEAVE_VERDICT_REASONS_H
#define RANKWEAVE_VERDICT_REASONS_H

#include "analysis/timelines/blame.h"

#include <jansson.h>

/* Of the time that the culprits cost the run: less than this is no reason worth giving. */
#define NOTABLE_REASON 0.25

enum side {
    SIDE_NONE,
    SIDE_CULPRIT,
    SIDE_PEER
};

/* By rank index; NULL when memory runs out. Peers are the other ranks of the culprits' pipeline
 * stages, or if there are none, all others. */
MUST_CHECK enum side *take_sides(const struct blame *blame, const json_t *culprits);

/* Adds `shared_cores`, and uses the report's `samples` if it has any. Takes over `report`, and is
 * NULL when memory runs out. */
MUST_CHECK json_t *with_reasons(json_t *report, const struct blame *blame);

#endif
