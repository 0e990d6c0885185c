/* What the ranks' coarse histories tell of a run whose trace has only its end. */
#ifndef RANKWEAVE_VERDICT_WHOLE_RUN_HISTORY_H
#define RANKWEAVE_VERDICT_WHOLE_RUN_HISTORY_H

#include "analysis/timelines/blame.h"

#include <jansson.h>

/* Adds the field `whole_run`, which is null unless all ranks have a history, and says in the
 * verdict when a rank was slow. Takes over `report`, and is NULL when memory runs out. */
MUST_CHECK json_t *with_whole_run(json_t *report, const struct blame *blame, bool has_columns);

#endif
