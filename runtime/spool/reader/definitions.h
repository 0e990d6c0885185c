/* Turns a spool's definition blocks into the description of a process. */
#ifndef RANKWEAVE_SPOOL_READER_DEFINITIONS_H
#define RANKWEAVE_SPOOL_READER_DEFINITIONS_H

#include "spool/reader/code.h"
#include "spool/reader/file_paths.h"
#include "trace/model/model.h"

#include <limits.h>

enum definition_result {
    DEFINITION_TAKEN,
    DEFINITION_INVALID,
    DEFINITION_NO_MEMORY
};

struct definitions {
    struct process *process;
    uint64_t id_limit; /* keeps a wrong id from asking for gigabytes */
    bool is_of_trace;  /* and not of a spool */
    char ring_path[PATH_MAX];
    struct code code;
    struct file_paths paths; /* only of a spool */
};

/* `payload` holds at least the struct that opens its type, and is followed by a NUL. */
MUST_CHECK enum definition_result definitions_add(struct definitions *definitions, uint32_t type,
                                                  const char *payload, size_t size);

#endif
