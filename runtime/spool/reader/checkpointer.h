/* Reads a spool while its own process writes it, and makes one checkpoint after another. The work
 * comes in steps that are each short, since a thread of the program does them. */
#ifndef RANKWEAVE_SPOOL_READER_CHECKPOINTER_H
#define RANKWEAVE_SPOOL_READER_CHECKPOINTER_H

#include "spool/reader/checkpoint.h"

struct checkpointer;

/* NULL when memory runs out. */
MUST_CHECK struct checkpointer *checkpointer_new(void);

/* A checkpoint takes these in order. Those that return a bool are repeated until it is true. */
void checkpointer_begin(struct checkpointer *checkpointer);
/* Its thread may go on writing, but must not drain it meanwhile. */
void checkpointer_add_ring(struct checkpointer *checkpointer, const struct ring *ring);
bool checkpointer_read_definitions(struct checkpointer *checkpointer, int fd);
/* For each chunk that the last checkpoint does not stand for, and that the next one may need. */
void checkpointer_add_chunk(struct checkpointer *checkpointer, struct chunk chunk);
void checkpointer_aim_at(struct checkpointer *checkpointer, uint64_t ticks);
bool checkpointer_read(struct checkpointer *checkpointer, int fd);
bool checkpointer_save(struct checkpointer *checkpointer);
/* NULL if memory has run out, after which it is of no more use. */
const number_list *checkpointer_result(const struct checkpointer *checkpointer);

uint64_t checkpointer_bytes_read(const struct checkpointer *checkpointer);
void checkpointer_free(struct checkpointer *checkpointer);

#endif
