/* Prints a job's status, with one entry for all ranks that are alike. */
#ifndef RANKWEAVE_STATUS_STATUS_TEXT_H
#define RANKWEAVE_STATUS_STATUS_TEXT_H

#include "base/compiler.h"
#include "status/diagnosis.h"

/* False when memory runs out. */
MUST_CHECK bool status_print_text(const struct wait_graph *graph,
                                  const struct diagnosis *diagnosis);

#endif
