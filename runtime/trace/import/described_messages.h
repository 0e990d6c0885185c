/* Makes sends and receives of the markers and the arrows that stand for them. */
#ifndef RANKWEAVE_TRACE_IMPORT_DESCRIBED_MESSAGES_H
#define RANKWEAVE_TRACE_IMPORT_DESCRIBED_MESSAGES_H

#include "trace/import/nesting.h"

struct waiting_marker {
    struct record record;
    struct event event;
};

/* Set the first two, and zero the rest. */
struct described_messages {
    struct nesting *nesting;
    int64_t first_ns;
    ARRAY(struct waiting_marker) markers; /* of the present time, whose arrows may follow */
    struct map sent_ns[2];                /* of messages in flight, by flow: the newer first */
};

/* Call this before anything of a later time goes to the nesting, and at the end. */
MUST_CHECK bool messages_flush(struct described_messages *messages);
MUST_CHECK bool messages_add_marker(struct described_messages *messages,
                                    const struct record *record, const struct event *event);
/* `call` is the end of the last MPI call that began on its track, with the `request` of its send.
 */
MUST_CHECK bool messages_add_arrow(struct described_messages *messages, const struct record *record,
                                   const struct event *call);
void messages_free(struct described_messages *messages);

#endif
