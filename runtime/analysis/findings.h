/* Puts each thing that holds a run up into words. docs/verdict.md has the rules. */
#ifndef RANKWEAVE_ANALYSIS_FINDINGS_H
#define RANKWEAVE_ANALYSIS_FINDINGS_H

#include "analysis/analysis.h"
#include "base/wording.h"

#include <jansson.h>

enum finding_kind {
    FINDING_CULPRITS,
    FINDING_STARVED,
    FINDING_CHANGING,
    FINDING_IO,
    FINDING_TRANSFER,
    FINDING_DEPENDENCY
};

enum {
    SENTENCE_SIZE = 2048
};

/* Of all ranks' time: with less waiting than this, a run is balanced. */
#define NOTABLE_WAITING 0.10

struct finding {
    enum finding_kind kind;
    const char *kind_name;
    json_t *culprit_ranks;
    const char *region;   /* or NULL */
    struct period period; /* in the trace's times */
    double saving;        /* negative if there is none */
    double weight;        /* the share of the time that it accounts for */
    bool is_whole_party;  /* its region holds all of its culprits' excess */
    char text[SENTENCE_SIZE];
};

/* A zeroed one is empty. */
struct findings {
    ARRAY(struct finding) all; /* by falling saving */
    bool out_of_memory;
};

/* Needs a diagnosis that was made. */
void findings_list(struct findings *findings, const struct analysis *analysis);
/* The report's "findings", or NULL when memory has run out. */
MUST_CHECK json_t *findings_describe(const struct findings *findings);
void findings_free(struct findings *findings);

/* The rest also serves the verdict. */

/* A time saved in one replica, as a share of its length. */
double share_saved(const struct analysis *analysis, double saving_ns, uint32_t replica);
/* "the run would be about 66% shorter" */
struct text say_saving(const struct analysis *analysis, double saving);

/* The share of all ranks' time that they wait, apart from idle masters and finished replicas. */
double share_waited(const struct analysis *analysis);

static inline json_t *fraction_or_null(double fraction)
{
    return fraction < 0 ? json_null() : json_real(fraction);
}

#endif
