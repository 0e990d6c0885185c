/* Ranks that compete for cores, and ranks that the kernel kept from running. */
#ifndef RANKWEAVE_VERDICT_CORES_H
#define RANKWEAVE_VERDICT_CORES_H

#include "analysis/timelines/blame.h"
#include "base/compiler.h"

#include <jansson.h>

/* The report's "shared_cores". NULL when memory runs out. */
MUST_CHECK json_t *cores_find_shared(const struct blame *blame);

/* A rank's times are UNKNOWN unless they are those of about the time that was judged. */
struct cpu_use cores_judged_use(const struct blame *blame, size_t index);

#endif
