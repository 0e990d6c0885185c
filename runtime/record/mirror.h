/* Rings for a spool on a network file system, where a mapping can stall the program or raise
 * SIGBUS. They are mapped from a local file instead, and a thread copies those that have changed
 * into the spool once a second. Call these with the session lock held. Failures set errno. */
#ifndef RANKWEAVE_RECORD_MIRROR_H
#define RANKWEAVE_RECORD_MIRROR_H

#include "base/compiler.h"
#include "record/spool_writer.h"

MUST_CHECK bool mirror_start(struct spool_writer *spool);

/* The local file, or "" if there is none. */
const char *mirror_path(void);

/* `spool_offset` is where the spool has room for the copy. */
MUST_CHECK struct ring *mirror_new_ring(uint64_t spool_offset);

/* Copies the rings one last time and deletes the local file. After a failure, the file stays for
 * readers on this host. */
MUST_CHECK bool mirror_finish(void);

/* For a forked child. */
void mirror_abandon(void);

#endif
