/* Where the trace of a process without MPI goes: a path, or a descriptor of the program's.
 * Functions that can fail return 0 or an errno value. */
#ifndef RANKWEAVE_RECORD_EXPORT_DESTINATION_H
#define RANKWEAVE_RECORD_EXPORT_DESTINATION_H

#include "base/files.h"
#include "base/output_path.h"
#include "base/settings.h"

enum {
    STAMP_SIZE = 80
};

struct destination {
    enum trace_format format; /* FORMAT_NONE if there is none */
    bool appends;
    bool keeps_existing;   /* the name is a default, and gets a number if it is taken */
    char path[PATH_MAX];   /* absolute, or "" */
    struct kept_file file; /* the program's descriptor, or a stream at `path` that is appended to */
    int64_t start; /* where in `file` the trace begins, or -1 if it can be written only once */
};

/* These check now what would otherwise fail at the end. */
MUST_CHECK int destination_open_path(struct destination *destination);
MUST_CHECK int destination_open_fd(struct destination *destination, int fd);

static inline bool destination_can_be_rewritten(const struct destination *destination)
{
    return *destination->path ? !output_path_is_stream(destination->path) : destination->start >= 0;
}

/* Copies a whole trace from `source` to the descriptor, over an earlier one. */
MUST_CHECK int destination_replace(const struct destination *destination, int source);
/* Appends the events in `source`, each with a comma before it, to the array. */
MUST_CHECK int destination_append(const struct destination *destination, int source);
/* Gives a text that changes whenever the file does, or "" if there is no file. */
void destination_stamp(const struct destination *destination, char stamp[STAMP_SIZE]);

void destination_close(struct destination *destination);

#endif
