/* Sums of the calls on files: MPI's, POSIX's and those of stdio. */
#ifndef RANKWEAVE_QUERY_FILE_USE_H
#define RANKWEAVE_QUERY_FILE_USE_H

#include "query/walk.h"

/* A zeroed one is empty. */
struct file_use {
    int64_t read_bytes, written_bytes;
    int64_t reads, writes, opens, other_calls, failed;
    int64_t read_ns, write_ns, other_ns, total_ns;
    int64_t ranks, max_rank_ns;
    int32_t slowest_rank;

    int32_t last_rank;
    int64_t last_rank_ns;
};

static inline bool item_is_call_on_file(const struct item *item)
{
    return kind_is_on_file(item->site->kind);
}

/* "" if the file could not be opened, or the trace does not name it. */
const char *item_path(const struct item *call);

/* A rank's calls must come one after another. */
void file_use_add_call(struct file_use *use, int32_t rank, const struct item *call);
/* `more` is of other ranks. */
void file_use_add(struct file_use *use, const struct file_use *more);

/* All bytes over the time of the slowest rank, since ranks work side by side. Negative if nothing
 * was moved. */
int64_t file_use_bytes_per_s(const struct file_use *use);

#endif
