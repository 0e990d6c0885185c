/* Even a stripped file shows where its functions start, in the index of its unwind tables. */
#ifndef RANKWEAVE_TRACE_SYMBOLS_FUNCTION_STARTS_H
#define RANKWEAVE_TRACE_SYMBOLS_FUNCTION_STARTS_H

#include "libdw/libdw.h"

/* Of the function that holds the offset. 0 if that is not known, or `elf` is NULL. */
uint64_t function_start(Elf *elf, uint64_t offset);

#endif
