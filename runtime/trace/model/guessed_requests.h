/* Traces of release 0.1.0 do not say which requests a call starts and completes. This adds the
 * likeliest ones to a reader's events, from the kinds and the envelopes of the calls. It leaves
 * open which call completes a send or a collective: nothing shows that, and a wrong guess would
 * hide the waiting. */
#ifndef RANKWEAVE_TRACE_MODEL_GUESSED_REQUESTS_H
#define RANKWEAVE_TRACE_MODEL_GUESSED_REQUESTS_H

#include "trace/model/reader.h"

struct guessed_requests;

/* Serves as a reader's `read`, given the function that reads its events as they are stored.
 * `*guesses` starts as NULL. */
size_t guessed_requests_read(struct guessed_requests **guesses, struct reader *reader,
                             size_t (*read_stored)(struct reader *, struct event *, size_t),
                             struct event *events, size_t room);

/* Call it when the reader is rewound or closed. It sets `*guesses` to NULL. */
void guessed_requests_free(struct guessed_requests **guesses);

#endif
