/* Walks the blocks of a spool, which may be growing, cut short or damaged. Definitions go into
 * the process; events stay on disk and are only indexed. */
#ifndef RANKWEAVE_SPOOL_READER_FILE_H
#define RANKWEAVE_SPOOL_READER_FILE_H

#include "base/notice.h"
#include "spool/reader/definitions.h"
#include "spool/reader/nccl_definitions.h"
#include "spool/reader/own_events.h"

struct chunk {
    struct chunk_header header;
    uint64_t offset; /* of its block */
    uint64_t check;
    uint32_t *ring_copy; /* the words, if they come from a ring and not from a block */
    uint64_t stop_ticks; /* of a ring: when its thread stopped recording, or 0 */
    bool damaged;
};

static inline uint64_t offset_of_words(const struct chunk *chunk)
{
    return chunk->offset + sizeof(struct block_header) + sizeof chunk->header;
}

/* One thread's chunks: a range of the sorted index. */
struct chunk_range {
    size_t first, end;
    uint64_t first_ticks;
};

struct waypoint {
    uint64_t offset, ticks;
};

typedef ARRAY(uint64_t) number_list;

struct spool_file {
    int fd;
    struct process *process;
    ARRAY(struct chunk) chunks;
    ARRAY(struct chunk_range) threads; /* by first_ticks */
    uint64_t checkpoint_ticks; /* of the checkpoint or waypoint at which reading starts, or 0 */
    number_list checkpoint;
    ARRAY(struct waypoint) waypoints;
    struct own_events own;
    struct nccl_definitions nccl;
    int copy_fd;        /* -1, or a file of ours that has the chunks in place of the spool */
    bool out_of_memory; /* in a function that cannot return that */

    /* For reading on. */
    struct definitions definitions;
    ARRAY(uint64_t) ring_offsets;
    uint64_t described_up_to, indexed_up_to;
    uint64_t bytes_read;
};

/* Whether the checkpoint stands for all of it. */
static inline bool chunk_is_passed(const struct spool_file *file, const struct chunk *chunk)
{
    return !chunk->ring_copy && file->checkpoint_ticks &&
           chunk->header.last_ticks <= file->checkpoint_ticks;
}

MUST_CHECK bool spool_file_open(struct spool_file *file, int fd, struct process *process,
                                char error[ERROR_SIZE]);

/* Takes in what has been written since. It may forget the chunks that it had. */
MUST_CHECK bool spool_file_read_on(struct spool_file *file);
/* Has reading start at the latest intact waypoint up to `ticks`, if that is later than now. */
void spool_file_take_waypoint(struct spool_file *file, uint64_t ticks);

/* These serve the process that writes the spool, and so knows its chunks. The first takes in some
 * of the new definitions, and is true once it has all. */
bool spool_file_read_definitions(struct spool_file *file);
void spool_file_forget_chunks(struct spool_file *file);
/* Sorts the chunks that have been added. False when memory runs out. */
MUST_CHECK bool spool_file_index_threads(struct spool_file *file);

/* The text of a block of added events, which the caller frees, or NULL. */
MUST_CHECK char *spool_file_read_added(struct spool_file *file, size_t index, size_t *size);
/* Reads a drained chunk's words. False, with the damage noted, if they are not intact. */
MUST_CHECK bool spool_file_read_chunk(struct spool_file *file, struct chunk *chunk,
                                      uint32_t *words);

/* Leaves the descriptor open. */
void spool_file_close(struct spool_file *file);

#endif
