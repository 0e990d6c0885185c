/* Why a job is stuck, and on whom. */
#ifndef RANKWEAVE_STATUS_DIAGNOSIS_H
#define RANKWEAVE_STATUS_DIAGNOSIS_H

#include "base/compiler.h"
#include "status/wait_graph.h"

struct diagnosis {
    const char *kind; /* docs/crashes.md lists them */
    rank_list culprits;
    char text[1024];
};

/* False when memory runs out. */
MUST_CHECK bool diagnose(const struct wait_graph *graph, struct diagnosis *diagnosis);

/* Adds to its text. */
void diagnosis_say(struct diagnosis *diagnosis, const char *format, ...) PRINTF_LIKE(2);

/* Its name if it has one, else its id. */
const char *comm_title(const struct comm *comm, char id[COMM_ID_TEXT_SIZE]);

#endif
