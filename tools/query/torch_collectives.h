/* The operations of PyTorch's process groups. A kernel, a call of the backend and
 * "record_param_comms" each tell a part of one. */
#ifndef RANKWEAVE_QUERY_TORCH_COLLECTIVES_H
#define RANKWEAVE_QUERY_TORCH_COLLECTIVES_H

#include "query/launches.h"

struct torch_collective {
    const struct item *item; /* its first kernel, or else the call of the backend */
    const char *backend;
    struct torch_message message;
    int64_t duration_ns;     /* UNKNOWN if it was only seen being enqueued */
    int64_t bus_bytes_per_s; /* or 0 */
};

/* Links and frees the launches, and visits each selected operation in between. */
void torch_collectives_visit(struct answer *answer,
                             void (*visit)(struct answer *, const struct torch_collective *));

#endif
