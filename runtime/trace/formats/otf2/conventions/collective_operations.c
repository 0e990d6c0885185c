#include "trace/formats/otf2/conventions/collective_operations.h"

#include <string.h>

/* The first row of a kind and its traits is taken where no other has a word of the name. */
static const struct operation_row {
    const char *word;
    OTF2_CollectiveOp operation;
    uint8_t kind;
    uint16_t traits;
} rows[] = {
    {"barrier", OTF2_COLLECTIVE_OP_BARRIER, KIND_BARRIER, 0},
    {"create", OTF2_COLLECTIVE_OP_CREATE_HANDLE, KIND_CONSTRUCTOR, 0},
    {"bcast", OTF2_COLLECTIVE_OP_BCAST, KIND_ONE_TO_ALL, 0},
    {"scatter", OTF2_COLLECTIVE_OP_SCATTER, KIND_ONE_TO_ALL, 0},
    {"scatterv", OTF2_COLLECTIVE_OP_SCATTERV, KIND_ONE_TO_ALL, CALL_SIZES_DIFFER},
    {"reduce", OTF2_COLLECTIVE_OP_REDUCE, KIND_ALL_TO_ONE, 0},
    {"gather", OTF2_COLLECTIVE_OP_GATHER, KIND_ALL_TO_ONE, 0},
    {"gatherv", OTF2_COLLECTIVE_OP_GATHERV, KIND_ALL_TO_ONE, CALL_SIZES_DIFFER},
    {"allreduce", OTF2_COLLECTIVE_OP_ALLREDUCE, KIND_ALL_TO_ALL, 0},
    {"gather", OTF2_COLLECTIVE_OP_ALLGATHER, KIND_ALL_TO_ALL, 0},
    {"alltoall", OTF2_COLLECTIVE_OP_ALLTOALL, KIND_ALL_TO_ALL, 0},
    {"all_to_all", OTF2_COLLECTIVE_OP_ALLTOALL, KIND_ALL_TO_ALL, 0},
    {"alltoallv", OTF2_COLLECTIVE_OP_ALLTOALLV, KIND_ALL_TO_ALL, CALL_SIZES_DIFFER},
    {"alltoallw", OTF2_COLLECTIVE_OP_ALLTOALLW, KIND_ALL_TO_ALL, CALL_SIZES_DIFFER},
    {"gatherv", OTF2_COLLECTIVE_OP_ALLGATHERV, KIND_ALL_TO_ALL, CALL_SIZES_DIFFER},
    {"scatter", OTF2_COLLECTIVE_OP_REDUCE_SCATTER, KIND_ALL_TO_ALL, CALL_SIZES_DIFFER},
    {"scatter_block", OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK, KIND_ALL_TO_ALL, 0},
    {"scan", OTF2_COLLECTIVE_OP_SCAN, KIND_SCAN, 0},
    {"exscan", OTF2_COLLECTIVE_OP_EXSCAN, KIND_SCAN, 0},
};

bool kind_has_operation(enum site_kind kind)
{
    return kind >= KIND_BARRIER && kind <= KIND_SCAN;
}

OTF2_CollectiveOp operation_of_call(const char *name, struct meaning meaning)
{
    const struct operation_row *named = NULL, *alike = NULL;

    for (const struct operation_row *row = rows; row < rows + COUNT_OF(rows); row++) {
        if (row->kind != meaning.kind)
            continue;
        if (strcasestr(name, row->word))
            named = row;
        if (!alike || (meaning.traits & row->traits && !alike->traits))
            alike = row;
    }
    return (named ?: alike ?: rows)->operation;
}

struct meaning meaning_of_operation(OTF2_CollectiveOp operation)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (rows[i].operation == operation)
            return (struct meaning){rows[i].kind, LIBRARY_MPI, rows[i].traits};
    return (struct meaning){KIND_OTHER_COLLECTIVE, LIBRARY_MPI, 0};
}
