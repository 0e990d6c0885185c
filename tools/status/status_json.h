/* Prints a job's status, as one line of JSON. */
#ifndef RANKWEAVE_STATUS_STATUS_JSON_H
#define RANKWEAVE_STATUS_STATUS_JSON_H

#include "base/compiler.h"
#include "status/examination.h"

#include <jansson.h>

/* False when memory runs out. */
MUST_CHECK bool status_print_json(const struct examination *examination);
/* The same, of its parts. It takes over the first two. */
MUST_CHECK bool status_print_json_of(json_t *is_running, json_t *ranks,
                                     const struct diagnosis *diagnosis,
                                     const struct losses *losses);

/* NULL when memory runs out. */
MUST_CHECK json_t *json_of_ranks(const rank_list *ranks);

#endif
