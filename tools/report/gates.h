/* Lets a script fail on a run that waits too much. A gate that cannot be measured fails too. */
#ifndef RANKWEAVE_REPORT_GATES_H
#define RANKWEAVE_REPORT_GATES_H

#include "base/compiler.h"

#include <jansson.h>
#include <stdbool.h>

struct gates {
    double most_wait, most_saving; /* percentages, or negative */
};

/* False after a message for each that is not. */
MUST_CHECK bool gates_are_kept(const json_t *report, struct gates gates);

#endif
