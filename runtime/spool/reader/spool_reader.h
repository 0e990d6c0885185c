/* Reads a spool as the event model. */
#ifndef RANKWEAVE_SPOOL_READER_SPOOL_READER_H
#define RANKWEAVE_SPOOL_READER_SPOOL_READER_H

#include "base/notice.h"
#include "trace/model/reader.h"

enum spool_start {
    START_AT_OLDEST,
    START_NEAR_END /* see spool_start_near_end() */
};

/* The descriptor stays the caller's. With -1, this reads a process that recorded nothing. */
MUST_CHECK struct reader *spool_reader_open(int fd, enum spool_start start, char error[ERROR_SIZE]);

/* For the flight recorder itself, which overwrites nothing meanwhile. */
MUST_CHECK struct reader *spool_reader_open_as_owner(int fd, char error[ERROR_SIZE]);
/* False if all its events are in memory, so that the descriptor may be closed. */
bool spool_reader_needs_file(const struct reader *reader);

#endif
