/* Learns when an operation ends, from the call of c10d::Work::finish() on the backend's thread. A
 * callback in Python would make that thread take the GIL, which can hang or abort a job. */
#ifndef RANKWEAVE_SOURCES_TORCH_OPERATION_ENDS_H
#define RANKWEAVE_SOURCES_TORCH_OPERATION_ENDS_H

#include "sources/torch/passing_on.h"

#include <stdint.h>

/* Spares the backend's thread a search through the loaded files. */
void operation_ends_prepare(void);

/* When the operation at this address ended. 0 if it has not since `start_ticks`, or if that is not
 * known: backends need not tell, and only recent ends are kept. */
uint64_t operation_end_ticks(uint64_t address, uint64_t start_ticks);

#endif
