/* Sizes of buffers in bytes. A type is never looked at when its count is 0: it may be invalid. */
#ifndef RANKWEAVE_MPI_CALLS_SIZES_H
#define RANKWEAVE_MPI_CALLS_SIZES_H

#include "mpi/library/library.h"

#include <stddef.h>
#include <stdint.h>

ALWAYS_INLINE int64_t buffer_bytes(int64_t count, MPI_Datatype type)
{
    MPI_Count size = 0;

    if (count > 0 && type && type != MPI_DATATYPE_NULL)
        REAL(Type_size_x)(type, &size);
    return count * size;
}

/* `counts` holds ints or, for the large-count functions, MPI_Counts. */
int64_t summed_bytes(const void *counts, size_t count_size, int length, MPI_Datatype type);
int64_t mixed_bytes(const void *counts, size_t count_size, int length, const MPI_Datatype *types);

/* To how many neighbours a neighbourhood collective sends. */
int out_degree(MPI_Comm comm);

#endif
