/* What a spool says of its process's code: images, call stacks, and where calls were made.
 * trace/symbols/ puts names to it. */
#ifndef RANKWEAVE_TRACE_SPOOL_CODE_H
#define RANKWEAVE_TRACE_SPOOL_CODE_H

#include "base/array.h"
#include "base/spool_format.h"

struct image {
    struct image_block block;
    char *path; /* NULL if the definition is lost */
};

struct code {
    ARRAY(struct image) images;
    ARRAY(struct stack_node) stacks;
    ARRAY(struct call_site_block) call_sites;
};

/* NULL if the location lies in no known image. */
const struct image *code_image(const struct code *code, uint64_t location);

/* Fills in a stack's locations, innermost first, and returns how many. Any id is safe. */
size_t code_stack(const struct code *code, uint32_t stack, uint64_t locations[STACK_DEPTH_LIMIT]);

void code_free(struct code *code);

#endif
