/* Appends blocks to a spool file. The caller serialises calls. Failures set errno. */
#ifndef RANKWEAVE_RECORD_SPOOL_WRITER_H
#define RANKWEAVE_RECORD_SPOOL_WRITER_H

#include "base/files.h"
#include "spool/format/spool_format.h"

struct spool_writer {
    struct kept_file file, alive;
    uint64_t size, padding_allowed, bytes_written;
    uint64_t last_check; /* of the payload that was written last */
    bool is_deleted;     /* by someone else, as of the last check */
    char path[PATH_MAX];
};

MUST_CHECK bool spool_writer_create(struct spool_writer *writer, const char *path, bool is_private);

/* The program may have closed our descriptor, which may by now be one of its own files. Then this
 * opens the spool again. False if that fails. */
bool spool_writer_is_intact(struct spool_writer *writer);

bool spool_writer_is_on_network(const struct spool_writer *writer);

/* `head` is the struct that opens a block of this type. */
MUST_CHECK bool spool_writer_append(struct spool_writer *writer, enum block_type type,
                                    const void *head, const void *tail, size_t tail_size);

/* The capacity for a chunk of at least `capacity` bytes at the end of the file. It may add padding,
 * but none beyond `size_limit`. */
size_t spool_writer_pad(struct spool_writer *writer, size_t capacity, uint64_t size_limit);
/* Writes a block with room for `capacity` bytes of payload at `offset`, which is either the end of
 * the file or that of a block of the same capacity. */
MUST_CHECK bool spool_writer_put(struct spool_writer *writer, uint64_t offset, size_t capacity,
                                 enum block_type type, const void *head, const void *tail,
                                 size_t tail_size);

/* These two fill a block that is there already: first the tail, in parts, and then what opens it.
 */
MUST_CHECK bool spool_writer_put_part(struct spool_writer *writer, uint64_t offset,
                                      const void *bytes, size_t size);
MUST_CHECK bool spool_writer_seal(struct spool_writer *writer, uint64_t offset, size_t capacity,
                                  enum block_type type, const void *head, uint64_t check);

/* Lets readers see that the process lives. The lock has a descriptor of its own, because a forked
 * child keeps the other one alive through the mappings that it inherits. */
void spool_writer_mark_alive(struct spool_writer *writer);

/* For a forked child. */
void spool_writer_abandon(struct spool_writer *writer);

/* Appends an empty ring block and gives the offset of the ring in the file. */
MUST_CHECK bool spool_writer_append_ring(struct spool_writer *writer, uint64_t *offset);

MUST_CHECK struct ring *spool_writer_map_ring(const struct spool_writer *writer, uint64_t offset);

void spool_writer_unmap_ring(struct ring *ring);
/* Puts private zeros in its place, so that the file's space can be freed. */
void spool_writer_blank_ring(struct ring *ring);

MUST_CHECK bool spool_writer_rename(struct spool_writer *writer, const char *path);

/* Deletes the file, and up to `folders` enclosing folders as far as they are empty. */
void spool_writer_delete(struct spool_writer *writer, int folders);

#endif
