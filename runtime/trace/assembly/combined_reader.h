/* Makes one rank of several readers: a process, its children, and what was imported into it. */
#ifndef RANKWEAVE_TRACE_ASSEMBLY_COMBINED_READER_H
#define RANKWEAVE_TRACE_ASSEMBLY_COMBINED_READER_H

#include "base/compiler.h"
#include "trace/model/reader.h"

struct reader_part {
    struct reader *reader;
    /* Its own process is then a subprocess of the rank, and otherwise the rank's own. In both
     * cases, a subprocess of it that has the system id of an earlier one becomes that one. */
    bool is_child;
};

/* The first part says who the rank is, and all use its communicators. All times must be on one
 * clock. Takes the readers over, even when it returns NULL because memory has run out. */
MUST_CHECK struct reader *combined_reader_open(const struct reader_part *parts, size_t count);

#endif
