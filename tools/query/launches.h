/* What PyTorch's profiler recorded of one rank: the work of its GPUs, and the calls on the host
 * that launched it. Either may end first, so they are linked once the rank has been read. */
#ifndef RANKWEAVE_QUERY_LAUNCHES_H
#define RANKWEAVE_QUERY_LAUNCHES_H

#include "query/answer.h"
#include "query/torch_arguments.h"

/* An operator, a call of the GPU's runtime, or a call of a process group. */
struct host_call {
    struct item item;    /* without its event */
    int64_t correlation; /* of a call of the runtime; or UNKNOWN */
    int64_t external_id;
    size_t outer; /* 1 more than the index of the call that it lies in, or 0 */
    const char *shapes, *types;
    const struct torch_message *message; /* or NULL */
    /* Of the work that it is the origin of. */
    int64_t work_count, gpu_ns;
};

struct gpu_work {
    struct item item; /* without its event */
    int64_t correlation, external_id;
    size_t stream;
    const struct torch_message *message; /* or NULL */
    struct host_call *launch;            /* or NULL */
    struct host_call *origin; /* the innermost operator around the launch, or else the launch */
};

struct gpu_stream {
    const struct walk_thread *thread; /* the first of its tracks */
    int64_t device_number, number;    /* or UNKNOWN */
    size_t device;                    /* from 0, and less than the count of streams */
};

typedef ARRAY(size_t) index_list;

/* A zeroed one is empty. */
struct launches {
    ARRAY(struct host_call) calls;
    ARRAY(struct gpu_work) works; /* once linked: in the order of their starts */
    ARRAY(struct gpu_stream) streams;

    ARRAY(index_list) without_outer; /* by thread */
    struct map stream_places, device_places;
    ARRAY(struct torch_message *) messages;
};

/* For a topic whose state is a `struct launches`. */
#define GATHERS_LAUNCHES                                         \
    .roles = ROLE_ZONE | ROLE_GPU_WORK, .sees_unselected = true, \
    .state_size = sizeof(struct launches)

void launches_take(struct answer *answer, const struct item *item);
/* False when memory runs out. Free them in any case. */
MUST_CHECK bool launches_link(struct answer *answer);
void launches_free(struct launches *launches);

/* NULL for the outermost. */
struct host_call *host_call_outer(const struct launches *launches, const struct host_call *call);

/* One call of an operator, and the work that it launched. */
struct operator_call {
    const struct item *item; /* the work's own, if its launch is not in the trace */
    const char *name, *category, *shapes, *types;
    uint64_t subject;
    int64_t work_count, gpu_ns;
};

/* Links and frees the launches, and visits each selected call in between. */
void launches_visit_operators(struct answer *answer,
                              void (*visit)(struct answer *, const struct operator_call *));

#endif
