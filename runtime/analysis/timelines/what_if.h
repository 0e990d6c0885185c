/* A change that the user wants replayed: some work, or all transfer, takes longer or less long. */
#ifndef RANKWEAVE_ANALYSIS_TIMELINES_WHAT_IF_H
#define RANKWEAVE_ANALYSIS_TIMELINES_WHAT_IF_H

#include "analysis/timelines/regions.h"
#include "trace/pipeline/selection.h"

enum {
    WHAT_IF_LIMIT = 32
};

struct what_if {
    const char *text; /* as it was given */
    char *pattern;
    struct selection ranks;
    double factor;
};

struct what_ifs {
    struct what_if all[WHAT_IF_LIMIT];
    size_t count;
};

/* These return a bit for each what-if that names the region, or covers the rank. */
uint32_t what_ifs_of_region(const struct what_ifs *what_ifs, const char *name,
                            enum region_kind kind);
uint32_t what_ifs_of_rank(const struct what_ifs *what_ifs, int32_t rank);
void what_ifs_free(struct what_ifs *what_ifs);

#endif
