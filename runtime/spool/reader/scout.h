/* Reads ahead in a spool to learn how requests end. Where a later receive completes before one with
 * a wildcard, its place in the order of messages depends on which message the wildcard took. */
#ifndef RANKWEAVE_SPOOL_READER_SCOUT_H
#define RANKWEAVE_SPOOL_READER_SCOUT_H

#include "spool/reader/requests.h"

/* A zeroed one has not read ahead. */
struct scout {
    /* Of requests that are yet to be made or started, by the place of the record that does so. */
    struct map endings;
    bool out_of_memory;
};

/* Sets the ending of `wanted`, and of every other request that ends on the way. */
void scout_ahead(struct scout *scout, struct requests *requests, const struct request *wanted,
                 const struct cursor *from);

/* Takes out the ending of the request that the cursor's record makes or starts, if it is known.
 * Call it for every such record, so that none stays behind. */
struct ending scout_take_ending(struct scout *scout, const struct cursor *cursor);

void scout_free(struct scout *scout);

#endif
