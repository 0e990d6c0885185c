/* Where the culprits' samples differ from those of their peers. */
#ifndef RANKWEAVE_REPORT_CONTRAST_H
#define RANKWEAVE_REPORT_CONTRAST_H

#include "verdict/reasons.h"

#include <jansson.h>

/* The report's "samples": null unless both sides have some. `sides` go by rank index. NULL when
 * memory runs out. */
MUST_CHECK json_t *contrast_samples(const struct run *run, struct period period,
                                    const enum side *sides);

struct item;

bool was_sampled(const struct process *process);
bool is_in_communication(const struct item *sample);

#endif
