/* The parts of the report that follow from the blame alone. NULL when memory runs out. */
#ifndef RANKWEAVE_REPORT_TABLES_H
#define RANKWEAVE_REPORT_TABLES_H

#include "analysis/analysis.h"

#include <jansson.h>

/* `path_ns` is by rank index, or NULL. */
MUST_CHECK json_t *table_of_ranks(const struct run *run, const struct blame *blame,
                                  const int64_t *path_ns);
MUST_CHECK json_t *table_of_groups(const struct run *run, const struct blame *blame);
/* Lists the costliest. */
MUST_CHECK json_t *table_of_causes(const struct run *run, const struct blame *blame);
/* `ideal_ns` is the run's length on an ideal network, or negative. */
MUST_CHECK json_t *efficiencies_of(const struct run *run, const struct analysis *analysis,
                                   double ideal_ns);
MUST_CHECK json_t *heat_map_of(const struct run *run, const struct blame *blame);
/* Takes the object over, and adds the account's times to it. */
MUST_CHECK json_t *with_account(json_t *object, const struct rank_account *account,
                                const struct blame *blame);
/* A time that only matched communication can show: null if there is none. */
json_t *waiting_or_null(const struct blame *blame, int64_t time_ns);

#endif
