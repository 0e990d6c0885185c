/* Appends blocks to a spool file. The caller serialises calls. Failures set errno. */
#ifndef RANKWEAVE_RECORD_SPOOL_WRITER_H
#define RANKWEAVE_RECORD_SPOOL_WRITER_H

#include "base/spool_format.h"

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

struct spool_writer {
    int fd; /* -1 when closed */
    dev_t device;
    ino_t inode;
    uint64_t size;
    bool is_deleted; /* by someone else, as of the last check */
    char path[PATH_MAX];
};

bool spool_writer_create(struct spool_writer *writer, const char *path);

/* False if the program has closed our descriptor, which may by now be one of its own files. */
bool spool_writer_is_intact(struct spool_writer *writer);

/* Opens the file again if the descriptor is no longer ours. */
bool spool_writer_reclaim(struct spool_writer *writer);

bool spool_writer_is_on_network(const struct spool_writer *writer);

/* `head` is the struct that opens a block of this type. */
bool spool_writer_append(struct spool_writer *writer, enum block_type type, const void *head,
                         const void *tail, size_t tail_size);

/* Appends an empty ring block and gives the offset of the ring in the file. */
bool spool_writer_append_ring(struct spool_writer *writer, uint64_t *offset);

struct ring *spool_writer_map_ring(const struct spool_writer *writer, uint64_t offset);

bool spool_writer_rename(struct spool_writer *writer, const char *path);

/* Deletes the file, and up to `folders` enclosing folders as far as they are empty. */
void spool_writer_delete(struct spool_writer *writer, int folders);

#endif
