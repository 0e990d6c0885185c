/* Deflates a marked text, as deflate.h does any text but several times as fast. */
#ifndef RANKWEAVE_TRACE_OUTPUT_MARKED_DEFLATE_H
#define RANKWEAVE_TRACE_OUTPUT_MARKED_DEFLATE_H

#include "base/compiler.h"
#include "trace/output/repeats.h"

#define MARKED_DEFLATE_BOUND(size) ((size) + (size) / 4 * 3 + 1024)

struct marked_deflater;

/* NULL when memory runs out. Free it with free(). */
MUST_CHECK struct marked_deflater *marked_deflater_new(void);

/* Writes raw deflate blocks that end on a byte boundary, none marked final. Returns their size, or
 * 0 if the text is better left to deflate.h. */
size_t marked_deflater_compress(struct marked_deflater *deflater, const struct marked_text *text,
                                void *packed);

#endif
