/* The spools of one run, opened and in order of rank. */
#ifndef RANKWEAVE_CLI_SPOOL_SET_H
#define RANKWEAVE_CLI_SPOOL_SET_H

#include "cli/spool_search.h"
#include "trace/reader.h"

struct opened_spool {
    const char *path;
    int fd;
    struct reader *reader;
};

struct spool_set {
    ARRAY(struct opened_spool) spools;
    int32_t world_size;
    int32_t reference_rank;
    bool skipped_some;
};

/* A file that cannot be read is named and skipped. False, with a message, if none is left or if
 * they do not belong together. */
bool spool_set_open(struct spool_set *set, const path_list *paths);

/* Names the missing ranks and the damage. Returns false if any spool was skipped or damaged. */
bool spool_set_report(const struct spool_set *set);

void spool_set_close(struct spool_set *set);

#endif
