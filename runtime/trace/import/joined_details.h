/* Makes the details of one slice of those of its begin and its end. */
#ifndef RANKWEAVE_TRACE_IMPORT_JOINED_DETAILS_H
#define RANKWEAVE_TRACE_IMPORT_JOINED_DETAILS_H

#include "base/details.h"

/* Starts zeroed, and can be used again and again. */
struct joined_details {
    details_buffer result;
    ARRAY(struct keyed_detail) of_end;
};

/* Where both have a key, the end's value holds, but two objects are joined. With `is_timed`, their
 * thread times become a start and a length. Fails as details_add() does. */
MUST_CHECK bool details_join(struct joined_details *joined, const struct details *begin,
                             const struct details *end, bool is_timed);
void joined_details_free(struct joined_details *joined);

#endif
