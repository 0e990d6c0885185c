/* Prints a job's status, as one line of JSON. */
#ifndef RANKWEAVE_STATUS_STATUS_JSON_H
#define RANKWEAVE_STATUS_STATUS_JSON_H

#include "base/compiler.h"
#include "status/diagnosis.h"

/* False when memory runs out. */
MUST_CHECK bool status_print_json(const struct wait_graph *graph,
                                  const struct diagnosis *diagnosis);

#endif
