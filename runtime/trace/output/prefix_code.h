/* Makes the prefix codes of deflate (RFC 1951). */
#ifndef RANKWEAVE_TRACE_OUTPUT_PREFIX_CODE_H
#define RANKWEAVE_TRACE_OUTPUT_PREFIX_CODE_H

#include <stddef.h>
#include <stdint.h>

/* Bits in the order in which they are written, from the lowest. */
struct code {
    uint32_t bits, length;
};

/* Gives every symbol a code, also those that were never counted, so that it serves later texts too.
 * A code that has a length already keeps it. There must be from 2 to 2^`longest` symbols, and at
 * most 288. */
void prefix_code_make(struct code *codes, const uint32_t *counts, size_t symbol_count,
                      unsigned longest);

#endif
