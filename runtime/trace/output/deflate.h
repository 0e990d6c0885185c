/* Compresses pieces that can be joined, in any order, into one gzip member. */
#ifndef RANKWEAVE_TRACE_OUTPUT_DEFLATE_H
#define RANKWEAVE_TRACE_OUTPUT_DEFLATE_H

#include "base/compiler.h"

#include <stddef.h>
#include <stdint.h>

/* Room that is enough for `size` bytes, however badly they compress. */
#define DEFLATE_BOUND(size) ((size) + (size) / 8 + 1024)

struct deflater;

extern const char deflate_library[];

/* NULL when memory runs out. */
MUST_CHECK struct deflater *deflater_new(void);

/* Writes raw deflate blocks that end on a byte boundary, none marked final. Returns their size,
 * or 0 on failure. */
size_t deflater_compress(struct deflater *deflater, const void *text, size_t size, void *packed);

/* The checksums of gzip and of zlib. */
uint32_t deflate_crc(const void *text, size_t size);
uint32_t deflate_adler(const void *text, size_t size);

void deflater_free(struct deflater *deflater);

#endif
