/* Turns a record of POSIX or stdio calls into a slice that is as long as they took together. The
 * records of one run of tiny calls overlap in time, so their slices are laid end to end. */
#ifndef RANKWEAVE_SPOOL_READER_FILE_CALLS_H
#define RANKWEAVE_SPOOL_READER_FILE_CALLS_H

#include "spool/reader/reader_state.h"

/* The cursor gives the record again, for the second of these. */
void file_calls_begin(struct spool_reader *self, const struct record *record);
void file_calls_end(struct spool_reader *self, const struct record *record);

#endif
