#include "trace/model/nccl_functions.h"

#include "base/compiler.h"

#include <string.h>

const struct nccl_function *nccl_function_named(const char *name)
{
    static const struct nccl_function functions[] = {
        {"ncclAllReduce", 1, KIND_ALL_TO_ALL, false, 2},
        {"ncclAllGather", 2, KIND_ALL_TO_ALL, true, 1},
        {"ncclReduceScatter", 3, KIND_ALL_TO_ALL, true, 1},
        {"ncclAlltoAll", 4, KIND_ALL_TO_ALL, true, 1},
        {"ncclBroadcast", 5, KIND_ONE_TO_ALL, false, 0},
        {"ncclScatter", 6, KIND_ONE_TO_ALL, true, 1},
        {"ncclReduce", 7, KIND_ALL_TO_ONE, false, 0},
        {"ncclGather", 8, KIND_ALL_TO_ONE, true, 1},
        {"ncclSend", 0, KIND_SEND, false, 0},
        {"ncclRecv", 0, KIND_RECEIVE, false, 0},
        {NULL, 0, KIND_OTHER_COLLECTIVE, false, 0},
    };
    const struct nccl_function *function = functions;

    while (function->name && strcmp(function->name, name) != 0)
        function++;
    return function;
}

/* A type's name has its bits, except that NCCL calls ncclUint8 "Unknown". */
int64_t nccl_bytes(const char *datatype, uint64_t count)
{
    long bits = strcmp(datatype, "Unknown") == 0
                    ? 8
                    : strtol(datatype + strcspn(datatype, "123456789"), NULL, 10);
    int64_t bytes;

    return bits && bits % 8 == 0 && !__builtin_mul_overflow(count, bits / 8, &bytes) ? bytes
                                                                                     : UNKNOWN;
}

struct nccl_bandwidth nccl_bandwidth_of(const struct nccl_function *function, int64_t bytes,
                                        int32_t members, int64_t duration_ns)
{
    double rate = (double)bytes * (function->count_is_per_rank ? members : 1) * 1e9 /
                  (double)MAX(duration_ns, 1);

    return (struct nccl_bandwidth){
        rate, function->passes ? rate * function->passes * (members - 1) / MAX(members, 1) : rate};
}

bool site_is_nccl(const struct site *site)
{
    return site_meaning(site).library == LIBRARY_NCCL || site_meaning(site).kind == KIND_NCCL_INIT;
}

bool process_has_nccl(const struct process *process)
{
    for (size_t i = 0; i < process->sites.count; i++)
        if (site_is_nccl(&process->sites.items[i]))
            return true;
    return false;
}
