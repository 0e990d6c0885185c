/* The parts of the report that follow from the blame alone. NULL when memory runs out. */
#ifndef RANKWEAVE_REPORT_TABLES_H
#define RANKWEAVE_REPORT_TABLES_H

#include "analysis/blame.h"

#include <jansson.h>

/* `path_ns` is by rank index, or NULL. */
MUST_CHECK json_t *table_of_ranks(const struct run *run, const struct blame *blame,
                                  const int64_t *path_ns);
MUST_CHECK json_t *table_of_groups(const struct run *run, const struct blame *blame);
/* Lists the costliest. */
MUST_CHECK json_t *table_of_causes(const struct run *run, const struct blame *blame);
MUST_CHECK json_t *efficiencies_of(const struct run *run, const struct blame *blame);
MUST_CHECK json_t *heat_map_of(const struct run *run, const struct blame *blame);
/* Takes the object over, and adds the account's times to it. */
MUST_CHECK json_t *with_account(json_t *object, const struct rank_account *account);

void account_add(struct rank_account *total, const struct rank_account *part);

#endif
