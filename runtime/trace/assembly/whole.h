/* Makes one rank of a leader's spool and its children's, with the events that were not recorded in
 * order of time sorted into place: given slices, async spans, and added JSON. */
#ifndef RANKWEAVE_TRACE_ASSEMBLY_WHOLE_H
#define RANKWEAVE_TRACE_ASSEMBLY_WHOLE_H

#include "trace/import/import.h"

enum {
    /* Keeps any event, once encoded, within what ranks can send each other. */
    ADDED_EVENT_LIMIT = 32 << 10
};

/* Takes over the spool readers, the leader's first, even if it fails. Their clocks must be final.
 */
struct reader *spools_make_whole(struct reader *const *family, size_t count,
                                 char error[ERROR_SIZE]);

/* Returns 0 for a flawless JSON array of events, E2BIG if one is too large, and else EINVAL. */
int added_events_check(const char *json, size_t size);

#endif
