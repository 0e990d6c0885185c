/* Tells when a receive was posted, from the calls before it. A trace does not link a wait to its
 * requests, but MPI matches receives in the order of posting. */
#ifndef RANKWEAVE_ANALYSIS_POSTINGS_H
#define RANKWEAVE_ANALYSIS_POSTINGS_H

#include "trace/model/model.h"

struct posting {
    uint32_t segment; /* 0 once it is taken */
    uint32_t comm;
    int32_t peer, tag; /* UNKNOWN for any */
};

/* A zeroed one is empty. */
struct postings {
    ARRAY(struct posting) open;
    size_t first;
};

bool postings_add(struct postings *postings, const struct event *call_end, uint32_t segment);
/* The segment of the earliest one that fits, or 0. */
uint32_t postings_take(struct postings *postings, const struct event *receive);

#endif
