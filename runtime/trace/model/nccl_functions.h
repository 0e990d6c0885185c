/* What NCCL's functions and types mean. */
#ifndef RANKWEAVE_TRACE_MODEL_NCCL_FUNCTIONS_H
#define RANKWEAVE_TRACE_MODEL_NCCL_FUNCTIONS_H

#include "spool/format/nccl_format.h"
#include "trace/model/model.h"

/* The plugin sets this in a rank's metadata, to the reason why operations lack their GPU times. */
#define NCCL_NO_TIMES_KEY "nccl_no_gpu_times"

struct nccl_function {
    const char *name; /* as a slice has it */
    uint32_t number;
    enum site_kind kind;
    bool count_is_per_rank;
    int passes; /* of the data round a ring of all members; 0 if it crosses each link just once */
};

/* Never NULL. */
const struct nccl_function *nccl_function_named(const char *name);

/* UNKNOWN if the type is, or if the product overflows. */
int64_t nccl_bytes(const char *datatype, uint64_t count);

struct nccl_bandwidth {
    double algorithm, bus; /* bytes per second */
};

/* As nccl-tests defines them. */
struct nccl_bandwidth nccl_bandwidth_of(const struct nccl_function *function, int64_t bytes,
                                        int32_t members, int64_t duration_ns);

/* An operation, or the making of a communicator. */
bool site_is_nccl(const struct site *site);
bool process_has_nccl(const struct process *process);

#endif
