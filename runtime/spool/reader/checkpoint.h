/* A spool reader's state as a list of numbers; docs/spool-format.md has their order. */
#ifndef RANKWEAVE_SPOOL_READER_CHECKPOINT_H
#define RANKWEAVE_SPOOL_READER_CHECKPOINT_H

#include "base/array.h"
#include "base/compiler.h"

#include <stdint.h>

struct spool_reader;

typedef ARRAY(uint64_t) number_list;

/* Reads the spool on from its last checkpoint, up to and including `ticks`. Failure sets errno. */
MUST_CHECK bool checkpoint_make(int fd, uint64_t ticks, number_list *numbers);

/* For a reader at the start of a spool that has a checkpoint. */
void checkpoint_restore(struct spool_reader *reader);

#endif
