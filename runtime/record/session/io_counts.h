/* What the kernel has counted of a thread's reads and writes. With these facts, the report on a run
 * without --io can tell I/O from sleep. Call these with the session lock held. */
#ifndef RANKWEAVE_RECORD_SESSION_IO_COUNTS_H
#define RANKWEAVE_RECORD_SESSION_IO_COUNTS_H

/* Counts for the calling thread from now on. */
void io_counts_begin(void);
/* Sets the facts, if the kernel tells. */
void io_counts_end(void);

#endif
