/* A file that appears under its name only when it is complete, and leaves nothing behind if it is
 * given up or its writer is killed. Links are followed, and streams are written through.
 * Failures set errno. */
#ifndef RANKWEAVE_TRACE_OUTPUT_OUTPUT_FILE_H
#define RANKWEAVE_TRACE_OUTPUT_OUTPUT_FILE_H

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Zeroed ones suit a job, which must not hang and is about to delete its spools. */
struct output_rules {
    bool keeps_existing;   /* takes the first free name of NAME.json, NAME-2.json, ... */
    bool waits_for_reader; /* of a pipe, however long */
    bool skips_sync;
    bool may_fill_disk; /* otherwise half of the free space is left for the program */
};

struct output_file;

/* Creates any folders that are missing. NULL on failure. */
MUST_CHECK struct output_file *output_file_open(const char *path, struct output_rules rules);
MUST_CHECK bool output_file_append(struct output_file *file, const void *bytes, size_t size);
MUST_CHECK bool output_file_commit(struct output_file *file);
/* The path as it was given, or with the number that committing has added. */
const char *output_file_path(const struct output_file *file);
/* Drops what is not committed. It takes NULL too, and keeps errno. */
void output_file_close(struct output_file *file);

#endif
