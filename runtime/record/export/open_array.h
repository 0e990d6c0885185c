/* A JSON array of events that is never closed, so that any process can append to it. */
#ifndef RANKWEAVE_RECORD_EXPORT_OPEN_ARRAY_H
#define RANKWEAVE_RECORD_EXPORT_OPEN_ARRAY_H

#include "base/compiler.h"

#include <stdint.h>

/* Viewers skip it, and all that is appended can start with a comma. */
#define ARRAY_OPENING "[{\"ph\":\"M\",\"name\":\"rankweave_array\",\"args\":{}}"

/* Lowers `end`, the file's size, to the end of its last whole event: another writer may have left a
 * comma, a bracket or half an event. It becomes 0 if there is no event yet. Returns 0, EIO, or
 * EINVAL if appending would wipe out something else. */
MUST_CHECK int open_array_find_end(int fd, uint64_t *end);

#endif
