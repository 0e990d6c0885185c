/* The bytes of an import space. Here and in the rest of this folder, a failure sets errno. */
#ifndef RANKWEAVE_TRACE_IMPORT_SPACE_H
#define RANKWEAVE_TRACE_IMPORT_SPACE_H

#include "trace/import/import.h"

enum {
    SPACE_OFFSET_BITS = 40
};

/* Returns it, to be released once more. */
struct import_space *space_share(struct import_space *space);
size_t space_memory_size(const struct import_space *space);

/* What is reserved lies wholly in memory or wholly in the file, and costs nothing until written. */
MUST_CHECK bool space_reserve(struct import_space *space, uint64_t size, uint64_t *offset);
MUST_CHECK bool space_write(struct import_space *space, uint64_t offset, const void *bytes,
                            size_t size);
/* NULL if it lies in the file. */
const void *space_in_memory(const struct import_space *space, uint64_t offset);
/* From the file. Returns how much it read, which is 0 if that is less than `least`. */
size_t space_read(struct import_space *space, uint64_t offset, void *bytes, size_t least,
                  size_t most);

#endif
