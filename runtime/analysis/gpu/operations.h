/* What the name and the arguments of a profiler's slice say about the communication in it. */
#ifndef RANKWEAVE_ANALYSIS_GPU_OPERATIONS_H
#define RANKWEAVE_ANALYSIS_GPU_OPERATIONS_H

#include "base/details.h"

enum {
    STREAMS_TOLD_APART = 16,
    STAMP_ERROR_NS = 5000, /* of a GPU's times, as a profiler converts them */
    END_SPREAD_LIMIT_NS = 1000000
};

enum operation_kind {
    OPERATION_COLLECTIVE, /* no member can finish before all have begun */
    OPERATION_UNKNOWN,    /* it may be such a collective */
    OPERATION_ROOTED,
    OPERATION_SEND,
    OPERATION_RECEIVE,
    OPERATION_MESSAGES /* any sends and receives, in one kernel */
};

struct operation_facts {
    /* One kernel in one process group; or all messages of a group. The ranks of several groups have
     * the same, unless the group is named. */
    uint64_t series;
    int64_t sequence; /* its number in the group, or UNKNOWN */
    int32_t peer;     /* a rank of the world or of the group, or UNKNOWN */
    uint8_t kind;
    bool has_named_group;
    bool is_on_cpu;
};

static inline bool operation_is_message(enum operation_kind kind)
{
    return kind >= OPERATION_SEND;
}

/* Of a kernel that communicates. */
struct operation_facts operation_of_kernel(const char *name, const struct details *details);

bool is_gloo_operation(const char *name);
struct operation_facts operation_of_gloo(const char *name, const struct details *details);
/* Whether this operator starts an operation. That of a send or a receive may give the peer. */
bool is_communicating_operator(const char *name);
int32_t peer_of_operator(const char *name, const struct details *details);

#endif
