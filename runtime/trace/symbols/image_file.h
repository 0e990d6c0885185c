/* The symbols and source lines of one image. The caller serialises all calls. */
#ifndef RANKWEAVE_TRACE_SYMBOLS_IMAGE_FILE_H
#define RANKWEAVE_TRACE_SYMBOLS_IMAGE_FILE_H

#include "base/compiler.h"
#include "trace/symbols/symbols.h"

struct image_file;

/* Its texts last only until it returns. `image` is not set, and `function` may be "". */
typedef void frame_taker(void *context, const struct frame *frame);

/* Call the next three only within this. False if memory ran out in the middle of one; its file can
 * then be neither used nor closed. */
MUST_CHECK bool image_file_guard(void (*work)(void *context), void *context);

/* NULL if there is nothing to read. `problem` then says why, or is NULL if that is no news. */
MUST_CHECK struct image_file *image_file_open(const struct image *image, const char **problem);
/* Gives the frames at an offset, innermost first, or none. */
void image_file_look_up(struct image_file *file, uint64_t offset, frame_taker *take, void *context);
/* Where the function at an offset starts, even if it has no symbol; or 0. */
uint64_t image_file_function_start(struct image_file *file, uint64_t offset);
void image_file_close(struct image_file *file);

#endif
