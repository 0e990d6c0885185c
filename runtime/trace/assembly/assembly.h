/* Makes one rank of the spools of a process and its children. A spool's own reader gives its spans
 * and MPI calls; each source in the table of assembly.c adds a reader for other records in it. */
#ifndef RANKWEAVE_TRACE_ASSEMBLY_ASSEMBLY_H
#define RANKWEAVE_TRACE_ASSEMBLY_ASSEMBLY_H

#include "base/compiler.h"
#include "trace/import/import.h"
#include "trace/sources/nccl/progress.h"

enum spool_source {
    SOURCE_UNORDERED_EVENTS,
    SOURCE_SAMPLES,
    SOURCE_NCCL,
    SOURCE_COUNT
};

#define SOURCE_BIT(source) (1U << (source))
#define ALL_SOURCES (SOURCE_BIT(SOURCE_COUNT) - 1)

struct assembly_options {
    unsigned sources;                          /* a SOURCE_BIT() for each that is wanted */
    const struct nccl_progress *nccl_progress; /* or NULL */
    struct import_space *space;                /* NULL gives the rank one of its own */
};

/* Takes over the spool readers, the leader's first, even if it fails. Their clocks must be final.
 */
MUST_CHECK struct reader *assemble_rank(struct reader *const *family, size_t count,
                                        struct assembly_options options, char error[ERROR_SIZE]);

#endif
