/* Where in Python a rank's main thread is: read from the process if it lives on this host, and
 * else from the last sample that names a line of Python. */
#ifndef RANKWEAVE_STATUS_PYTHON_STATUS_H
#define RANKWEAVE_STATUS_PYTHON_STATUS_H

#include "base/array.h"

#include <stdint.h>

enum {
    PYTHON_STACK_LIMIT = 64
};

struct python_line {
    char *function, *file;
    uint32_t line; /* or 0 */
};

struct python_status {
    ARRAY(struct python_line) stack; /* innermost first; empty if nothing is known */
    bool is_live;
};

/* `status` must be zeroed. False when memory runs out. */
MUST_CHECK bool python_status_read(struct python_status *status, int spool_fd, bool takes_sample);
void python_status_free(struct python_status *status);

#endif
