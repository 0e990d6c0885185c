/* A spool reader's state as a list of numbers; docs/spool-format.md has their order. */
#ifndef RANKWEAVE_SPOOL_READER_CHECKPOINT_H
#define RANKWEAVE_SPOOL_READER_CHECKPOINT_H

#include "spool/reader/file.h"

struct spool_reader;

/* Starts zeroed. The list may keep its memory from an earlier use. */
struct checkpoint_saving {
    number_list numbers;
    int part;
    size_t at; /* within a long part */
    bool out_of_memory;
};

/* Saves a little more of a reader that has been summing, and is true once that is all. */
bool checkpoint_save_some(struct spool_reader *reader, struct checkpoint_saving *saving);
/* For a reader at the start of a spool that has a checkpoint. */
void checkpoint_restore(struct spool_reader *reader);

#endif
